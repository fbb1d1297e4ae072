#include "writer/copy.h"

#include <string.h>
#include <unistd.h>

#include "base/directory.h"
#include "layer/scratch.h"
#include "writer/attributes.h"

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
			 : mode & ALLPERMS;
	return mode == (status.st_mode & ALLPERMS) ? 0 : (int)checked(fchmod(file.raw, mode));
}

static int set_metadata(struct host_fd file, const struct source *source, bool under_acl)
{
	const struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, source->mtime};
	int err = set_mode(file, source->mode, under_acl);

	if (err == 0 || is_unsupported(err))
		err = (int)checked(futimens(file.raw, times));
	return is_unsupported(err) ? 0 : err;
}

int copy_text(struct path_at place, const char *text, struct host_fd *out)
{
	const int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
	const int err =
		host_fd_adopt(openat(place.directory.raw, place.name, flags, DEFFILEMODE), out);

	return err < 0 ? err : host_fd_write_all(*out, text, strlen(text));
}

static int copy_regular(struct walker *walker, const struct source *source, struct path_at place,
			struct inheritance inheritance, struct host_fd *out)
{
	const bool under_acl = inheritance.under_acl && !inheritance.model;
	scoped_fd from = HOST_FD_NONE;
	int err = source->text ? copy_text(place, source->text, out)
			       : walker_open_file(walker, source->path, &from);

	if (err == 0 && !source->text)
		err = create(place, source->mode, under_acl, out);
	if (err == 0 && !source->text)
		err = fill(*out, from, source->size);
	if (err == 0 && inheritance.model)
		err = attributes_copy(inheritance.walker, inheritance.model, *out);
	return err == 0 && !source->text ? set_metadata(*out, source, under_acl) : err;
}

static int copy_directory(struct walker *walker, const struct source *source, struct path_at place,
			  const char *model, struct host_fd *out)
{
	int err = (int)checked(mkdirat(place.directory.raw, place.name, S_IRWXU));

	if (err == 0)
		err = directory_open(place.directory, place.name, out);
	if (err == 0 && model)
		err = attributes_copy(walker, model, *out);
	if (err == 0)
		err = set_mode(*out, source->mode | S_IRWXU, false);
	return is_unsupported(err) ? 0 : err;
}

int copy_make(struct walker *walker, const struct source *source, struct path_at place,
	      struct inheritance inheritance, struct host_fd *out)
{
	switch (source->mode & S_IFMT) {
	case S_IFREG:
		return copy_regular(walker, source, place, inheritance, out);
	case S_IFDIR:
		return copy_directory(inheritance.walker, source, place, inheritance.model, out);
	case S_IFLNK:
		return (int)checked(symlinkat(source->text, place.directory.raw, place.name));
	case S_IFIFO:
	case S_IFSOCK:
		return (int)checked(mknodat(place.directory.raw, place.name, source->mode, 0));
	default:
		return -EXDEV; /* a device can only be moved */
	}
}

int source_of(struct walker *walker, const char *path, struct source *out)
{
	struct statx status;
	const int err = walker_stat(walker, path, &status);

	if (err < 0 || !status.stx_mode)
		return err < 0 ? err : -ENOENT;
	*out = (struct source){status.stx_mode, status.stx_size, time_of(status.stx_mtime), NULL,
			       NULL};
	/* The copy of another's program may become ours. */
	if (S_ISREG(out->mode) && geteuid() != 0 && status.stx_uid != geteuid())
		out->mode &= ~(mode_t)(S_ISUID | S_ISGID);
	if (S_ISLNK(out->mode))
		return walker_read_link(walker, path, &out->text);
	out->path = text_copy(path);
	return 0;
}

int copy_exactly(struct walker *walker, const char *path, struct path_at place, bool syncs)
{
	scoped_source source = {0};
	scoped_fd copy = HOST_FD_NONE;
	int err = source_of(walker, path, &source);

	if (err == 0)
		err = copy_make(walker, &source, place, (struct inheritance){path, walker, false},
				&copy);
	if (err == 0 && syncs && host_fd_valid(copy))
		err = (int)checked(fsync(copy.raw));
	if (err < 0 && host_fd_valid(copy))
		directory_remove(place.directory, place.name);
	return err;
}
