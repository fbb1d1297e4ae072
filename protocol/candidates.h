/*
 * Which of the host's files might be secret, judged by name and mode alone. The test is wide and
 * quick, since every look-up pays for it. policy/withhold/rule.h then decides on each candidate.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Starts zeroed. */
struct candidates {
	char *const *patterns; /* borrowed; for fnmatch(3), in any case, and ended by NULL */
	/* The operator's umask lets others read, so a file that they may not read stands out. */
	bool shares_files;
	/* Which pairs of letters the patterns start and end with. Most names have neither. */
	uint8_t starts[4096];
	uint8_t ends[4096];
};

/* Where the first two letters of `text` lie in `starts` and `ends`. */
unsigned candidates_pair_at(const char *text);

/* Each pattern must start or end with two plain letters. */
void candidates_init(struct candidates *out, char *const *patterns, bool shares_files);

bool candidates_match_name(const struct candidates *candidates, const char *name);
/* Keys and tokens come in small files that only their owner may read, under any name. */
bool candidates_match_mode(const struct candidates *candidates, const char *name, mode_t mode,
			   uint64_t size);
