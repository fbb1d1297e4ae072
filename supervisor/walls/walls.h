/*
 * The supervisor's own walls, which still stand if a guest takes it over. Each applies to the
 * calling thread and to all that it starts later. Init puts up the guests' walls inside these.
 */
#pragma once

#include "supervisor/walls/embedded.h"

struct sandbox_plan;

/*
 * Drops every capability but CAP_DAC_READ_SEARCH, and, with Landlock, all access but reading the
 * view and writing the scratch layer.
 */
int walls_confine_supervisor(const struct sandbox_plan *plan, int landlock_abi);

/* Returns what seccomp(2) does, and sets errno. */
long walls_load_filter(struct embedded filter, unsigned flags);
