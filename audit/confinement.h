/* Anybody may have written a log, so the process that parses one has no rights to speak of. */
#pragma once

#include "base/problem.h"

/*
 * Runs `work` in a child that can only compute, and use the descriptors that are open now. Returns
 * what `work` returns, which is an exit status; or a negative errno.
 */
int confinement_run(int (*work)(void *self), void *self, struct problem *problem);
