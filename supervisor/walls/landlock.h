/* The two Landlock layers. The guests' lies inside the supervisor's, which may so inspect them. */
#pragma once

#include "supervisor/launch.h"

int landlock_confine_supervisor(const struct sandbox_plan *plan, int abi);
int landlock_confine_guests(int abi);
