/* A call's parts as text, in strace's notation. All of it is printable ASCII. */
#pragma once

#include "base/wire.h"
#include "protocol/trace_record.h"
#include "trace/host_names.h"

struct render_context {
	size_t buffer_bytes; /* how much is shown of a buffer */
	size_t word_bytes;   /* and of each word of a list */
	struct host_names names;
};

/* Each returns text for the caller to free. */
char *render_name(const struct trace_record *record);

/* `memory` is what was captured for it, and `result` the call's, once that is known. */
char *render_argument(const struct render_context *context, const struct trace_record *entered,
		      int index, struct wire_reader memory, int64_t result);
int render_argument_count(const struct trace_record *record);

char *render_result(const struct trace_record *left);
/* Of a failure; else NULL. Not to be freed. */
const char *render_error_name(int64_t result);

char *render_signal(int signal);
