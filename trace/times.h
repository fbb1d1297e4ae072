/* The times in a trace, in strace's formats. Those of records are monotonic nanoseconds. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The caller fills in the options, and zeroes the rest. */
struct trace_times {
	unsigned precision;   /* how often -t was given */
	bool is_relative;     /* -r */
	bool shows_durations; /* -T */

	uint64_t epoch_offset; /* from the monotonic clock to the real one */
	uint64_t previous;     /* the time of the latest line, or 0 */
};

void times_begin(struct trace_times *times);

/* Each returns text for the caller to free. These two are empty unless an option asks for them. */
char *times_line_prefix(struct trace_times *times, uint64_t time);
char *times_line_suffix(const struct trace_times *times, uint64_t duration);

/* In UTC, as the audit log has it, but to the microsecond. */
char *times_for_json(const struct trace_times *times, uint64_t time);
