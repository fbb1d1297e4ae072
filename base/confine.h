/* Capabilities and Landlock. Each applies to the calling thread and to all that it starts later. */
#pragma once

#include <stdint.h>

#include "base/fd.h"

/* Debian 12's header ends at ABI 2, so the later rights are spelled out; see landlock(7). */
enum {
	FS_OF_ABI_1 = (1 << 13) - 1,
	FS_REFER = 1 << 13,
	FS_TRUNCATE = 1 << 14,
	FS_IOCTL_DEV = 1 << 15,
};

struct ruleset {
	struct host_fd fd;
	uint64_t handled; /* the rights on files that it can deny */
};

/* Drops every capability but those in `kept`, a mask of the first 32. */
int confine_keep_capabilities(uint32_t kept);

/* The Landlock ABI that this host offers, or 0. */
int confine_landlock_abi(void);

/* It denies all that this ABI can deny, except TCP connections if `may_dial`. */
int confine_create_ruleset(int abi, bool may_dial, struct ruleset *out);

int confine_allow(const struct ruleset *ruleset, struct host_fd place, uint64_t access);

/* Enforces the ruleset unless `err` is a failure, and closes it. */
int confine_enforce(struct ruleset *ruleset, int err);

/* Enforces a ruleset with no rules. */
int confine_to_no_paths(int abi, bool may_dial);

/* For a helper that needs only its descriptors: it gives up every capability and every path. */
int confine_helper(void);
