/*
 * Changes a file in place, so that its links and attributes stay, and a process that has it open
 * goes on with the same file. What such a process appends meanwhile is moved behind the new
 * content.
 */
#pragma once

#include <sys/stat.h>

#include "base/problem.h"
#include "base/wire.h"

/* What a file held when it was read. */
struct original {
	struct stat status;
	const char *bytes;
	size_t size;
};

/*
 * Replaces all of the original from `start` on with `rest`, which it may add to. Gives -EAGAIN, and
 * changes nothing, if the file no longer begins with the original, or has a writer whose bytes
 * could be lost.
 */
int rewrite_end(const char *path, const struct original *original, size_t start,
		struct wire_writer *rest, struct problem *problem);
