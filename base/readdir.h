/* Goes over a directory's names without allocating. */
#pragma once

#include <stdint.h>

#include "base/fd.h"

struct dir_name {
	const char *name;
	uint64_t inode;
	uint8_t type; /* a DT_ value */
};

/* A result other than 0 ends the listing, which then returns it. */
typedef int dir_visitor(void *self, const struct dir_name *found);

/* Leaves out `.` and `..`. `directory` may be an O_PATH descriptor. */
int readdir_each(struct host_fd directory, dir_visitor *visit, void *self);
/* The same from the position of `fd`, which is open for reading. */
int readdir_opened(struct host_fd fd, dir_visitor *visit, void *self);
