#include "review/content.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "review/attributes.h"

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

static int copy_link(struct merged_tree *merged, const struct merged_file *source,
		     struct path_at place)
{
	scoped_free char *text = NULL;
	ssize_t length = merged_read(merged, source, PATH_MAX, &text);

	return (int)(length < 0 ? length
				: checked(symlinkat(text, place.directory.raw, place.name)));
}

/* Finding a file's holes costs more than copying a small one. */
static int fill(struct host_fd file, struct host_fd source, uint64_t size)
{
	char bytes[16384];

	if (size > sizeof(bytes)) {
		const off_t written =
			scratch_fill((struct scratch_file){file}, source, (off_t)size);

		return written < 0 ? (int)written : 0;
	}

	ssize_t got = checked(pread(source.raw, bytes, size, 0));

	return got < 0 ? (int)got : host_fd_write_all(file, bytes, (size_t)got);
}

static int create(struct path_at place, mode_t mode, bool under_acl, struct host_fd *out)
{
	const mode_t others = under_acl ? attributes_mode_under_acl(mode) & (S_IRWXG | S_IRWXO) : 0;

	return host_fd_adopt(openat(place.directory.raw, place.name,
				    O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
				    S_IRUSR | S_IWUSR | others),
			     out);
}

/* Under a default ACL, the kernel has decided what others may do. */
static int set_mode(struct host_fd file, mode_t mode, bool under_acl)
{
	struct stat status;

	if (fstat(file.raw, &status) < 0)
		return last_error();
	mode = under_acl ? (mode & S_IRWXU) | (status.st_mode & (S_IRWXG | S_IRWXO))
			 : mode & ACCESSPERMS;
	return mode == (status.st_mode & ALLPERMS) ? 0 : (int)checked(fchmod(file.raw, mode));
}

static int set_metadata(struct host_fd file, const struct merged_file *source, bool under_acl)
{
	const struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, source->mtime};
	int err = set_mode(file, source->mode, under_acl);

	if (err == 0 || is_unsupported(err))
		err = (int)checked(futimens(file.raw, times));
	return is_unsupported(err) ? 0 : err;
}

int content_copy(struct merged_tree *merged, const struct merged_file *source, struct path_at place,
		 struct inheritance inheritance, struct host_fd *out)
{
	const bool under_acl = inheritance.under_acl && !inheritance.model;
	scoped_fd from = HOST_FD_NONE;
	scoped_fd file = HOST_FD_NONE;

	if (S_ISLNK(source->mode))
		return copy_link(merged, source, place);

	int err = merged_open(merged, source, &from);

	if (err == 0)
		err = create(place, source->mode, under_acl, &file);
	if (err == 0)
		err = fill(file, from, source->size);
	if (err == 0 && inheritance.model)
		err = attributes_copy(&merged->walker, inheritance.model, file);
	if (err == 0)
		err = set_metadata(file, source, under_acl);
	if (err == 0)
		*out = host_fd_move(&file);
	return err;
}
