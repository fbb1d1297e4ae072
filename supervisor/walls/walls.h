/*
 * The supervisor's own walls, which still stand if a guest takes it over. Each applies to the
 * calling thread and to all that it starts later. Init puts up the guests' walls inside these.
 */
#pragma once

#include <stdint.h>

#include "base/fd.h"
#include "protocol/embedded.h"

/* Keeps only that mask of capabilities. It enforces and closes `ruleset`, if there is one. */
int walls_confine(uint32_t capabilities, struct host_fd ruleset);

/* Returns what seccomp(2) does, and sets errno. */
long walls_load_filter(struct embedded filter, unsigned flags);
