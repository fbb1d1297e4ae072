/* Policy files. Only their shape is checked here; policy/command_line.c judges the values. */
#pragma once

#include "base/problem.h"
#include "base/wire.h"

/* Appends its values as in protocol/policy_values.h. `home` may be NULL. */
int read_policy_file(const char *path, const char *home, struct wire_writer *out,
		     struct problem *problem);

/* "true" or "false" for YAML's spellings of them, else NULL. */
const char *read_truth(const char *text);
