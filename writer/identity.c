#include "writer/identity.h"

#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/directory.h"
#include "base/hash.h"
#include "base/number.h"

enum {
	CHUNK_BYTES = 64 << 10
};

struct identity identity_of(const struct statx *status)
{
	return (struct identity){status->stx_mode, status->stx_ino, status->stx_size,
				 time_of(status->stx_mtime)};
}

struct identity identity_at(struct path_at at)
{
	struct statx status;

	return stat_name(at.directory, at.name, &status) == 0 ? identity_of(&status)
							      : (struct identity){0};
}

bool identity_holds(const struct identity *then, const struct identity *now)
{
	return (then->mode & S_IFMT) == (now->mode & S_IFMT) && then->inode == now->inode &&
	       then->size == now->size && same_time(then->mtime, now->mtime);
}

static int open_to_read(struct path_at at, struct host_fd *out)
{
	return host_fd_open_at(at.directory, at.name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK, out);
}

/* Chunks of zeros are left out, so that a hole costs nothing and equals written zeros. */
static uint64_t hash_content(struct host_fd file, uint64_t size)
{
	static char chunk[CHUNK_BYTES];
	uint64_t hash = size;

	for (off_t at = 0; (uint64_t)at < size; at += CHUNK_BYTES) {
		const off_t data = size > CHUNK_BYTES ? lseek(file.raw, at, SEEK_DATA) : at;

		if (data < 0 && errno == ENXIO)
			break;
		if (data > at)
			at = data - data % CHUNK_BYTES;

		const ssize_t got = pread(file.raw, chunk, sizeof(chunk), at);

		if (got <= 0)
			return 0;
		if (chunk[0] || memcmp(chunk, chunk + 1, (size_t)got - 1) != 0)
			hash = hash_bytes(chunk, (size_t)got, hash + (uint64_t)at);
	}
	return hash_bytes(&size, sizeof(size), hash) | 1;
}

uint64_t fingerprint_at(struct path_at at)
{
	const struct identity identity = identity_at(at);
	scoped_fd file = HOST_FD_NONE;
	char text[PATH_MAX];

	if (S_ISLNK(identity.mode) && read_link_at(at.directory, at.name, text) >= 0)
		return hash_bytes(text, strlen(text), 0) | 1;
	return S_ISREG(identity.mode) && open_to_read(at, &file) == 0
		       ? hash_content(file, identity.size)
		       : 0;
}

static void list_open_files(struct host_fd proc, const char *pid, struct id_map *files)
{
	scoped_free char *path = text_format("%s/fd", pid);
	scoped_fd directory = HOST_FD_NONE;
	scoped_list numbers = {0};

	if (parse_index(pid) < 0 || directory_open(proc, path, &directory) < 0)
		return;
	directory_list(directory, &numbers);
	for (size_t i = 0; i < numbers.count; i++) {
		struct statx status;

		/* The link's own mode tells how the file was opened. */
		if (stat_name(directory, numbers.items[i], &status) == 0 &&
		    (status.stx_mode & S_IWUSR) &&
		    statx(directory.raw, numbers.items[i], AT_STATX_DONT_SYNC, STATX_INO,
			  &status) == 0)
			id_map_put(files, file_id_of(&status), files);
	}
}

/* /proc is read once, since a file that has left its name cannot be opened again. */
static bool is_open_in_proc(const struct statx *status)
{
	static struct id_map files;
	static bool is_listed;
	scoped_fd proc = HOST_FD_NONE;
	scoped_list pids = {0};

	if (!is_listed && host_fd_open("/proc", O_RDONLY | O_DIRECTORY, &proc) == 0)
		directory_list(proc, &pids);
	for (size_t i = 0; i < pids.count; i++)
		list_open_files(proc, pids.items[i], &files);
	is_listed = true;
	return id_map_get(&files, file_id_of(status)) != NULL;
}

/* These refuse a lease whenever the server has not delegated the file. */
static bool is_remote(struct host_fd file)
{
	struct statfs status;

	return fstatfs(file.raw, &status) == 0 &&
	       (status.f_type == NFS_SUPER_MAGIC || status.f_type == CIFS_SUPER_MAGIC ||
		status.f_type == SMB2_SUPER_MAGIC);
}

/* Linux gives no read lease on such a file; see fcntl(2). It gives none on another user's either.
 */
bool is_open_for_writing(struct path_at at)
{
	scoped_fd file = HOST_FD_NONE;
	struct statx status;

	if (stat_name(at.directory, at.name, &status) < 0 || !S_ISREG(status.stx_mode))
		return false;
	if (open_to_read(at, &file) < 0)
		return is_open_in_proc(&status);
	if (fcntl(file.raw, F_SETLEASE, F_RDLCK) == 0)
		return false;
	return (errno == EAGAIN && !is_remote(file)) || is_open_in_proc(&status);
}
