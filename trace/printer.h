/* Turns the supervisor's records into lines, as `strace -f` prints them or as JSON. */
#pragma once

#include <stdio.h>

#include "base/id_map.h"
#include "base/problem.h"
#include "base/wire.h"
#include "protocol/narrowing.h"
#include "protocol/trace_plan.h"
#include "trace/render.h"
#include "trace/times.h"

/* The caller fills in the fields up to `times`, and zeroes the rest. */
struct trace_printer {
	struct trace_plan plan;
	const char *path; /* NULL for where cordon's lines go */
	bool as_json;
	struct render_context context;
	struct trace_times times;

	struct narrowing narrowing; /* the sandbox's, once that is known */
	uint64_t due;		    /* for trace_catch_up() */
	FILE *file;
	struct id_map calls;	  /* that are under way, by thread */
	struct open_call *latest; /* if none of it has been printed */
	uint64_t deadline;
};

int trace_open(struct trace_printer *printer, struct problem *problem);

/* Waits for a slow reader until `deadline`. */
void trace_print(struct trace_printer *printer, struct wire_reader in, uint64_t deadline);

/* Shows a call that is taking long. */
void trace_catch_up(struct trace_printer *printer);

void trace_finish(struct trace_printer *printer, struct problem *problem);
