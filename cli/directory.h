/* Directories of cordon's own, by descriptor. No link is ever followed. */
#pragma once

#include "base/fd.h"
#include "base/text.h"

int directory_open(struct host_fd parent, const char *name, struct host_fd *out);

/* Adds every name but `.` and `..` to `names`. */
int directory_list(struct host_fd directory, struct text_list *names);

/* Removes everything in it, down to `depth` levels of subdirectories. */
int directory_clear(struct host_fd directory, int depth);
