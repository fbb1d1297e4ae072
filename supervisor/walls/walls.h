/*
 * The supervisor's own walls, which still stand if a guest takes it over. Each applies to the
 * calling thread and to all that it starts later. Init puts up the guests' walls inside these.
 */
#pragma once

struct sandbox_plan;

/*
 * Drops every capability but CAP_DAC_READ_SEARCH, and, with Landlock, all access but reading the
 * view and writing the scratch layer.
 */
int walls_confine_supervisor(const struct sandbox_plan *plan, int landlock_abi);

/* Fork init first: guests would inherit this filter, and its refusals would win. */
int walls_filter_supervisor(void);
