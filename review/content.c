#include "review/content.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
	CHUNK_BYTES = 64 << 10
};

bool content_same_bytes(struct host_fd left, struct host_fd right, uint64_t size)
{
	scoped_free char *chunks = must_have(malloc(2 * CHUNK_BYTES));

	for (uint64_t at = 0; at < size; at += CHUNK_BYTES) {
		ssize_t wanted = size - at < CHUNK_BYTES ? (ssize_t)(size - at) : CHUNK_BYTES;

		if (pread(left.raw, chunks, (size_t)wanted, (off_t)at) != wanted ||
		    pread(right.raw, chunks + CHUNK_BYTES, (size_t)wanted, (off_t)at) != wanted ||
		    memcmp(chunks, chunks + CHUNK_BYTES, (size_t)wanted) != 0)
			return false;
	}
	return true;
}

bool content_extends(struct scene *scene, const struct seen *whole, const struct seen *start)
{
	scoped_fd left = HOST_FD_NONE;
	scoped_fd right = HOST_FD_NONE;

	return whole->size >= start->size && seen_open(scene, whole, &left) == 0 &&
	       seen_open(scene, start, &right) == 0 && content_same_bytes(left, right, start->size);
}

static bool same_link(struct scene *scene, const struct seen *left, const struct seen *right)
{
	scoped_free char *left_text = NULL;
	scoped_free char *right_text = NULL;

	return seen_read(scene, left, PATH_MAX, &left_text) >= 0 &&
	       seen_read(scene, right, PATH_MAX, &right_text) >= 0 &&
	       text_equal(left_text, right_text);
}

bool content_equal(struct scene *scene, const struct seen *left, const struct seen *right)
{
	if ((left->mode ^ right->mode) & S_IFMT)
		return false;
	if (left->host && right->host && text_equal(left->host, right->host))
		return true;
	if (S_ISLNK(left->mode))
		return same_link(scene, left, right);
	return left->size == right->size && content_extends(scene, left, right);
}

static int copy_link(struct scene *scene, const struct seen *source, struct spot place)
{
	scoped_free char *text = NULL;
	ssize_t length = seen_read(scene, source, PATH_MAX, &text);

	return (int)(length < 0 ? length
				: checked(symlinkat(text, place.directory.raw, place.name)));
}

/* Finding a file's holes costs more than copying a small one. */
static int fill(struct host_fd file, struct host_fd source, uint64_t size)
{
	char bytes[16384];

	if (size > sizeof(bytes))
		return scratch_fill((struct scratch_file){file}, (struct host_file){source},
				    (off_t)size);

	ssize_t got = checked(pread(source.raw, bytes, size, 0));

	return got < 0 ? (int)got : host_fd_write_all(file, bytes, (size_t)got);
}

int content_copy(struct scene *scene, const struct seen *source, struct spot place,
		 struct host_fd *out)
{
	const struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, source->mtime};
	scoped_fd from = HOST_FD_NONE;
	scoped_fd file = HOST_FD_NONE;

	if (S_ISLNK(source->mode))
		return copy_link(scene, source, place);

	int err = seen_open(scene, source, &from);

	if (err == 0)
		err = host_fd_open_at(place.directory, place.name, O_WRONLY | O_CREAT | O_EXCL,
				      &file);
	if (err == 0)
		err = fill(file, from, source->size);
	if (err < 0)
		return err;
	if (fchmod(file.raw, source->mode & ACCESSPERMS) < 0 || futimens(file.raw, times) < 0)
		return last_error();
	*out = host_fd_move(&file);
	return 0;
}
