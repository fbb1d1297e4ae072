/* Commands that are programs of their own, which keeps their libraries out of `cordon run`. */
#pragma once

#include "base/problem.h"

/* The path of `cordon-NAME`, which the caller frees; or NULL. */
char *helper_find(const char *name, struct problem *problem);

/*
 * Replaces this process with `cordon-NAME`, where NAME is argv[0]. Its arguments are the path of
 * this program, then the rest of `argv`. Returns an exit status if that fails.
 */
int helper_execute(char **argv);

/*
 * Runs it as a child, whose lines go where cordon's own do, and returns its exit status; or
 * STATUS_FAILED after printing why there is none. `output`, if not NULL, gets its standard output.
 */
int helper_run(char **argv, char **output);
