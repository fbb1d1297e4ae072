#include "review/content.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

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

bool content_same_bytes(struct host_fd left, struct host_fd right, uint64_t size)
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

bool content_extends(struct merged_tree *merged, const struct merged_file *whole,
		     const struct merged_file *start)
{
	scoped_fd left = HOST_FD_NONE;
	scoped_fd right = HOST_FD_NONE;

	return whole->size >= start->size && merged_open(merged, whole, &left) == 0 &&
	       merged_open(merged, start, &right) == 0 &&
	       content_same_bytes(left, right, start->size);
}

static bool same_link(struct merged_tree *merged, const struct merged_file *left,
		      const struct merged_file *right)
{
	scoped_free char *left_text = NULL;
	scoped_free char *right_text = NULL;

	return merged_read(merged, left, PATH_MAX, &left_text) >= 0 &&
	       merged_read(merged, right, PATH_MAX, &right_text) >= 0 &&
	       text_equal(left_text, right_text);
}

bool content_equal(struct merged_tree *merged, const struct merged_file *left,
		   const struct merged_file *right)
{
	if ((left->mode ^ right->mode) & S_IFMT)
		return false;
	if (left->host && right->host && text_equal(left->host, right->host))
		return true;
	if (S_ISLNK(left->mode))
		return same_link(merged, left, right);
	return left->size == right->size && content_extends(merged, left, right);
}
