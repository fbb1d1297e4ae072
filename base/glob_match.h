/* The matcher under glob.h. It allocates nothing, so the supervisor can use it. */
#pragma once

#include "base/glob.h"

/* Whether this part of a pattern, which may be NULL, is `**`. */
bool glob_is_any_depth(const char *part);
/* Whether the part matches the first name of `path`. */
bool glob_part_matches(const struct glob *glob, const char *part, const char *path);
/* What follows the first name of `path`. */
const char *glob_next_name(const char *path);
/* With `or_above`, a match of a directory above the path counts too. */
bool glob_match(const struct glob *glob, const char *path, bool is_directory, bool or_above);
