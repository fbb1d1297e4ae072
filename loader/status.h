/* Puts together a file's attributes from the look-up cache, and from the kernel's fstat(2). */
#pragma once

#include <sys/stat.h>

#include "protocol/lookup_cache.h"

union any_status {
	struct stat plain;
	struct statx extended;
};

/* Each returns false if it does not know. */
bool status_of_node(cache_ref ref, bool extended, union any_status *out);
bool status_of_descriptor(int fd, bool extended, union any_status *out);
