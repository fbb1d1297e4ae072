#include "base/same_bytes.h"

#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/scoped.h"
#include "base/text.h"

enum {
	CHUNK_BYTES = 64 << 10
};

static uint64_t next_data(struct host_fd file, uint64_t at)
{
	const off_t found = lseek(file.raw, (off_t)at, SEEK_DATA);

	if (found >= 0)
		return (uint64_t)found;
	if (errno != ENXIO)
		return at;

	/* A file that is too short is caught by the read at its end. */
	const off_t end = lseek(file.raw, 0, SEEK_END);

	return end > (off_t)at ? (uint64_t)end : at;
}

/* Where both files have a hole, there is nothing to read. */
static uint64_t skip_holes(struct host_fd left, struct host_fd right, uint64_t at)
{
	const uint64_t in_left = next_data(left, at);
	const uint64_t in_right = in_left > at ? next_data(right, at) : at;

	return MIN(in_left, in_right);
}

bool files_have_same_bytes(struct host_fd left, struct host_fd right, uint64_t size)
{
	scoped_free char *chunks = must_have(malloc(2 * CHUNK_BYTES));

	for (uint64_t at = 0; at < size; at += CHUNK_BYTES) {
		if (size - at > CHUNK_BYTES && (at = skip_holes(left, right, at)) >= size)
			break;

		ssize_t wanted = size - at < CHUNK_BYTES ? (ssize_t)(size - at) : CHUNK_BYTES;

		if (pread(left.raw, chunks, (size_t)wanted, (off_t)at) != wanted ||
		    pread(right.raw, chunks + CHUNK_BYTES, (size_t)wanted, (off_t)at) != wanted ||
		    memcmp(chunks, chunks + CHUNK_BYTES, (size_t)wanted) != 0)
			return false;
	}
	return true;
}
