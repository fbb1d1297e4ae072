/* The operator's name and address, for `--with git`. */
#pragma once

/*
 * Prints them as a section of a git configuration, and nothing else of the operator's settings.
 * `target` may be empty. Returns the exit status, as helper_ask() expects it.
 */
int author_print(const char *target);
