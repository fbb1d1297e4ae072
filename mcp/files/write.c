/*
 * Writes a whole file. It is truncated and never read, so that the sandbox takes the version which
 * a guest read earlier for the base of the change, and sees a later edit of the host's as a
 * conflict.
 */
#include <fcntl.h>
#include <string.h>
#include <sys/statvfs.h>

#include "base/scoped.h"
#include "base/text.h"
#include "mcp/files/operations.h"

static int make_parents(const char *path)
{
	scoped_free char *prefix = text_copy(path);

	for (char *slash = strchr(prefix, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		if (*prefix && mkdir(prefix, 0777) < 0 && errno != EEXIST)
			return last_error();
		*slash = '/';
	}
	return 0;
}

/*
 * Past its limit the sandbox would be killed, and by then the old content would be gone.
 * All that guests write lies in one layer, so any directory of theirs shows the room.
 */
static bool has_room(size_t size)
{
	struct statvfs disk;

	return statvfs("/tmp", &disk) < 0 || disk.f_bavail * disk.f_frsize >= size;
}

static int create(const char *path, struct host_fd *out)
{
	return host_fd_adopt(open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NONBLOCK | O_NOCTTY, 0666),
			     out);
}

int write_open(const char *path, size_t size, struct host_fd *out)
{
	int err = has_room(size) ? create(path, out) : -ENOSPC;

	if (err == -ENOENT && (err = make_parents(path)) == 0)
		err = create(path, out);
	return err;
}

int operation_write(struct operation *operation)
{
	size_t size = 0;
	const void *content = wire_get_bytes(&operation->request, &size);
	scoped_fd file = HOST_FD_NONE;
	const int err = write_open(operation->path, size, &file);

	return err < 0 ? err : host_fd_write_all(file, content, size);
}
