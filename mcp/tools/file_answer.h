/* What the file tools share: asking the file program, and taking its answer. */
#pragma once

#include "mcp/tools/tool.h"

/* Makes the result. It sets `answer->failed` if the answer is malformed. */
typedef json_t *answer_reader(const struct call *call, struct wire_reader *answer);

/* A tool's `begin` and `result`. The path is the argument of that name, or the project. */
json_t *file_ask(struct call *call, const char *operation, const struct wire_writer *request);
json_t *file_result(struct call *call, const char *verb, answer_reader *read);
