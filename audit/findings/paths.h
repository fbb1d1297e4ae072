/* What the text of a path says about it. `target` is the run's, or "". */
#pragma once

#include <stdbool.h>

bool is_in_target(const char *path, const char *target);

/* Whether it lies among unpacked packages, which come with their authors' dotfiles and test keys.
 */
bool is_in_package(const char *path, const char *target);
