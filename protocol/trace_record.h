/* What the supervisor sends for `cordon trace`. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

enum record_kind {
	RECORD_ENTERED,
	RECORD_LEFT,
	RECORD_SIGNALLED, /* `number` is the signal, `result` its code, `arguments[0]` its sender */
	RECORD_ENDED,	  /* `result` is the wait status */
};

enum call_verdict {
	VERDICT_PASSED,
	VERDICT_SERVED,
	VERDICT_CHECKED, /* and then run by the kernel */
	VERDICT_REFUSED, /* by the filter */
	VERDICT_DENIED,	 /* by the policy */
	VERDICT_INJECTED,
	VERDICT_COUNT,
};

/*
 * A call's two records are followed by a bytes field for each argument: what it points to, before
 * or after the call, or nothing. A string keeps its NUL unless it was cut; a list is such strings,
 * each a bytes field, and an empty one if it goes on. A vector is such a list of buffers, each
 * after its whole length as a u64. The rest of the first record is the stack.
 */
struct trace_record {
	enum record_kind kind;
	/* Served and checked count only for a call that the table sends to a worker. */
	enum call_verdict verdict;
	pid_t pid;
	pid_t tid;
	int32_t number;	       /* negative for a call of another ABI */
	uint32_t is_tentative; /* the search for the command, whose failures are not the guest's */
	uint64_t arguments[6];
	int64_t result;
	uint64_t time; /* nanoseconds, monotonic */
};

/* For one argument of an indirect shape. The limits are those of `struct trace_plan`. */
struct capture_request {
	uint64_t shape;
	uint64_t address;
	uint64_t next; /* the argument after it */
	uint64_t buffer_bytes;
	uint64_t word_bytes;
	uint64_t list_items;
};
