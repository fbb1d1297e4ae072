/* `cordon diff --tool`: shows a listing to the operator's own program, as two directories. */
#pragma once

#include "review/listing.h"

/* `command` has been offered; see operator_command.h. The directories go with the workspace. */
int diff_tool_run(const struct listing *listing, const char *command);
