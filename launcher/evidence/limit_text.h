/* The limits, in words. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "protocol/limits.h"

/* That of its option. */
const char *limit_name(enum limit_kind kind);

/* The line for a limit that has refused a call, or has ended the sandbox. The caller frees it. */
char *limit_describe(const struct limits *limits, enum limit_kind kind, bool ended);

json_t *json_of_limits(const struct limits *limits, uint64_t timeout);

/* The line for one process that was killed under --on-memory process. */
char *limit_describe_kill(const struct limits *limits, const char *victim);
