/* Bounds on a whole sandbox. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Threads and processes together: half of the smallest usual pid_max. */
#define MOST_PIDS 16384
#define DEFAULT_DISK (UINT64_C(64) << 30)
#define DEFAULT_INODES 2000000
/* From asking a command to end until killing it. */
#define GRACE_MS 2000

enum limit_kind {
	LIMIT_NONE,
	LIMIT_CPU_TIME,
	LIMIT_MEMORY,
	LIMIT_PIDS,
	LIMIT_DISK,
	LIMIT_INODES,
	LIMIT_OUTPUT,
	LIMIT_KINDS,

	/* These are not options with a figure, but end a sandbox or refuse a call in the same way.
	 */
	LIMIT_HOST_DISK, /* what is left for the host's other users */
	LIMIT_TIME,	 /* the grace after a time-out */
	LIMIT_UNMETERED, /* cordon-meter has died or stalled */
};

/* Each is 0 where there is no bound. */
struct limits {
	uint64_t cpu_time; /* milliseconds */
	uint64_t cpus;
	uint64_t memory;
	uint64_t pids;
	uint64_t disk;
	uint64_t inodes;
	uint64_t output;
	bool kills_largest; /* past `memory`, that process is killed and not all of them */
};

static inline struct limits limits_with_defaults(struct limits limits)
{
	limits.pids = limits.pids ? limits.pids : MOST_PIDS;
	limits.disk = limits.disk ? limits.disk : DEFAULT_DISK;
	limits.inodes = limits.inodes ? limits.inodes : DEFAULT_INODES;
	return limits;
}
