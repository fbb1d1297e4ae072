/*
 * The tools. Each acts inside the sandbox or only looks at it: none can widen it or apply a change.
 */
#pragma once

#include <jansson.h>

#include "mcp/inbox.h"

json_t *tools_list(void);

/* The result of tools/call, or NULL if there is no such tool. */
json_t *tools_call(const char *sandbox, struct inbox *inbox, const char *name,
		   const json_t *arguments);
