/* A policy's values as text again, and the paths in them. */
#pragma once

#include "policy/policy.h"

bool setting_is_list(const struct setting *setting);

/* Adds what setting_apply() would need to restore the field. A flag that is set gives "true". */
void setting_values(const struct setting *setting, const void *model, struct text_list *out);

/*
 * `value`, with the host path that it may hold made absolute: `~/` is `home`, and other paths start
 * at `directory`. The caller frees it.
 */
char *setting_anchor(const struct setting *setting, const char *value, const char *directory,
		     const char *home);

/* Where the path starts in `value`, or NULL if it has none. */
const char *setting_path_in(const struct setting *setting, const char *value);

/* Replaces each setting of `table` in the model `to` with a copy of that in `from`. */
void setting_copy_all(const struct setting *table, const void *from, void *to);
