/* The operations of protocol/file_tools.h. Each returns 0, or a negative errno. */
#pragma once

#include <sys/stat.h>

#include "base/fd.h"
#include "base/problem.h"
#include "base/wire.h"

struct operation {
	const char *path;
	struct wire_reader request;
	struct wire_writer answer;
	struct problem problem; /* set only if the errno does not say it all */
	uint64_t deadline;	/* for work that might never end */
};

int operation_read(struct operation *operation);
int operation_write(struct operation *operation);
int operation_edit(struct operation *operation);
int operation_list(struct operation *operation);
int operation_search(struct operation *operation);

/* Empties or makes the file and its directories, if there is room for `size` bytes. */
int write_open(const char *path, size_t size, struct host_fd *out);

/* The operations that copy a whole file, and take no request. */
int copy_out(const char *path);
int copy_in(const char *path, bool is_executable);
