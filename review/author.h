/* The operator's name and address, for `--with git`. */
#pragma once

#include <git2.h>

/* The operator's own settings, as they are for the one `target` of this process; or NULL. */
git_config *author_open_config(const char *target);

/*
 * Prints them as a section of a git configuration, and nothing else of the operator's settings.
 * `target` may be empty. Returns the exit status, as helper_ask() expects it.
 */
int author_print(const char *target);
