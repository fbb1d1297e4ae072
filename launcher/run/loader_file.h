/* The loader, which every exec in a sandbox runs. The build embeds it here. */
#pragma once

#include "protocol/plan.h"

/* Fills in the plan's `loader`, which the caller closes, and the two fields that describe it. */
int loader_file_create(struct sandbox_plan *plan);
