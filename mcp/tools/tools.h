/*
 * The tools. Each acts inside the sandbox or only looks at it: none can widen it or apply a change.
 */
#pragma once

#include "mcp/tools/tool.h"

/* As tools/list has them. */
json_t *tools_describe(void);

/* NULL if there is none of that name. */
const struct tool *tools_find(const char *name);

/* NULL if the arguments suit the tool; else the result that says why not. */
json_t *tools_check_arguments(const struct tool *tool, json_t *arguments);
