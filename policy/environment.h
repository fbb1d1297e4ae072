/* The command's environment. It starts from nothing, so a variable gets in only by name. */
#pragma once

#include "base/text.h"
#include "base/variables.h"
#include "policy/policy.h"

/* `host` is the operator's environment. `user` may be NULL. */
void environment_build(const struct policy *policy, char *const *host, const char *home,
		       const char *user, struct text_list *out);

/*
 * Lays an image's variables over that. They replace the host's, but not HOME, USER or any of -e.
 * The `directories` go before those of its PATH.
 */
void environment_adopt(const struct policy *policy, const struct text_list *image,
		       const struct text_list *directories, struct text_list *variables);

/* Does nothing if `value` is NULL. */
void environment_set(struct text_list *variables, const char *name, const char *value);
