/*
 * The second walls: what still stands if a guest gets past a check, or takes over the supervisor.
 * Each applies to the calling thread and to all that it starts later.
 */
#pragma once

#include "supervisor/launch.h"

/*
 * Drops every capability but CAP_DAC_READ_SEARCH, and, with Landlock, all access but reading the
 * view and writing the scratch layer.
 */
int walls_confine_supervisor(const struct sandbox_plan *plan, int landlock_abi);

/* Init must have been forked by now: guests would inherit this filter, and its refusals would win.
 */
int walls_filter_supervisor(void);

/* Drops the last capability, and every path: all that guests use, the supervisor opens. */
int walls_confine_guests(int landlock_abi);
