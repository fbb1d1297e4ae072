/* Values that come from a guest, each in a type of its own, so that a mix-up does not compile. */
#pragma once

#include <limits.h>
#include <stdint.h>

struct guest_ptr {
	uint64_t addr; /* never dereferenced */
};

struct guest_path {
	char text[PATH_MAX]; /* copied, unresolved */
};

struct guest_fd {
	int nr; /* the guest's numbering */
};
