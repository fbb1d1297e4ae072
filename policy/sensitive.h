/* Paths that cordon never shows by its own choice, as in --with and `learn`. */
#pragma once

#include "base/text.h"

/* Adds where the operator's `homes` keep credentials, with links resolved. */
void sensitive_find(const struct text_list *homes, struct text_list *found);

/* Why `path`, which has no links in it, is one; as a clause, or NULL. */
const char *sensitive_place(const struct text_list *homes, const struct text_list *found,
			    const char *path);

/* Whether the last name of `path` is of the kind that files with credentials have. */
bool sensitive_name(const char *path);
