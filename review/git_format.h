/* How a repository stores its objects and refs. See gitrepository-layout(5). */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
	SHA1_SIZE = 20,
	SHA256_SIZE = 32,
};

struct git_format {
	size_t id_size; /* in bytes */
	bool has_reftable;
};
