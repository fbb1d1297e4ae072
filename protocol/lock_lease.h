/*
 * A lease on a file's POSIX locks. While one process alone has any, each of its requests is sure to
 * succeed, so the stub only writes it in a log. prctl(LOCK_LEASE_REQUEST, fd) gives a memfd with
 * that log. The supervisor recalls the lease, and replays the log, before anybody can tell.
 *
 * A guest can write anything there, and so take only the locks that it could have asked for.
 */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#define LOCK_LEASE_REQUEST 0x636f7268

enum {
	LOCK_LOG_LENGTH = 16,
	LOCK_LEASE_RECALLED = 2,
};

struct lock_log {
	uint32_t count;
	struct logged_lock {
		int64_t first;
		int64_t last;
		int16_t type;
	} requests[LOCK_LOG_LENGTH];
};

/* The stub writes the other log, and then makes it the current one unless it has been recalled. */
struct lock_lease {
	_Atomic uint32_t current;
	struct lock_log logs[2];
};
