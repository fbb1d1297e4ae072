/* Paths that cordon never shows by its own choice, as in --with and `learn`. */
#pragma once

#include "base/text.h"

/* Why `path` is one, as a clause; or NULL. It and `homes` have no links in them. */
const char *sensitive_place(const struct text_list *homes, const char *path);

/* Whether the last name of `path` is of the kind that files with credentials have. */
bool sensitive_name(const char *path);
