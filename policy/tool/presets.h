/* The presets of --agent: policy files that come with cordon, or that the operator has added. */
#pragma once

#include "base/problem.h"
#include "base/wire.h"

/* As read_policy_file(), for the preset with that name. */
int preset_read(const char *name, const char *home, struct wire_writer *out,
		struct problem *problem);

/* The last `agent` among the values that read_policy_file() gave, which it borrows; or NULL. */
const char *preset_named_in(const struct wire_writer *values);
