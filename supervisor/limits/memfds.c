#include "supervisor/limits/memfds.h"

#include <string.h>
#include <sys/file.h>

#include "base/vector.h"
#include "protocol/meter.h"
#include "vfs/tree/host.h"

/* Past it: ENFILE. */
enum {
	MEMFD_LIMIT = 8192
};

struct memfd {
	struct host_fd own;
	struct file_id id;
	bool is_program;
	struct sha256 digest;
};

static struct {
	struct lock lock;
	VECTOR(struct memfd) list;
	size_t prune_at;
	atomic_bool has_zero;
} memfds = {.lock = LOCK_INIT(LOCK_MEMFDS)};

static uint64_t prune(void)
{
	size_t kept = 0;
	uint64_t bytes = 0;
	struct stat status;

	vector_for_each(memfd, &memfds.list) {
		if (flock(memfd->own.raw, LOCK_EX | LOCK_NB) == 0) {
			host_fd_close(&memfd->own);
			continue;
		}
		bytes += fstat(memfd->own.raw, &status) == 0
				 ? (uint64_t)status.st_blocks * S_BLKSIZE
				 : 0;
		memfds.list.items[kept++] = *memfd;
	}
	memfds.list.count = kept;
	memfds.prune_at = 2 * kept;
	return bytes;
}

static int enter(struct host_fd file, struct file_id id)
{
	scoped_fd own = HOST_FD_NONE;

	if (memfds.list.count > memfds.prune_at || memfds.list.count == MEMFD_LIMIT)
		prune();
	if (memfds.list.count == MEMFD_LIMIT)
		return -ENFILE;

	int err = reopen_descriptor(file, O_RDONLY, &own);

	if (err < 0)
		return err;
	if (!vector_push(&memfds.list, (struct memfd){.own = own, .id = id}))
		return -ENOMEM;
	host_fd_move(&own);
	return 0;
}

int memfds_note(struct host_fd file)
{
	struct stat status;

	if (!supervisor.plan->measures || fstat(file.raw, &status) < 0)
		return 0;
	if (S_ISFIFO(status.st_mode))
		return meter_note_buffer(file);
	if (S_ISCHR(status.st_mode) && status.st_rdev == DEV_ZERO &&
	    (fcntl(file.raw, F_GETFL) & O_ACCMODE) == O_RDWR)
		memfds.has_zero = true;
	if (status.st_dev != supervisor.plan->loader_file.device)
		return 0;

	const struct file_id id = {status.st_dev, status.st_ino};

	scoped_lock(&memfds.lock);
	if (flock(file.raw, LOCK_SH | LOCK_NB) < 0)
		return last_error();
	vector_for_each(memfd, &memfds.list) {
		if (same_file(memfd->id, id))
			return 0;
	}
	return enter(file, id);
}

void memfds_share_program(struct host_fd *copy, const struct sha256 *digest)
{
	scoped_fd earlier = HOST_FD_NONE;
	struct stat status;

	if (!supervisor.plan->measures || fstat(copy->raw, &status) < 0)
		return;

	scoped_lock(&memfds.lock);
	vector_for_each(memfd, &memfds.list) {
		if (memfd->id.inode == status.st_ino) {
			memfd->is_program = true;
			memfd->digest = *digest;
		} else if (memfd->is_program && !host_fd_valid(earlier) &&
			   memcmp(&memfd->digest, digest, sizeof(*digest)) == 0) {
			reopen_descriptor(memfd->own, O_RDONLY, &earlier);
		}
	}
	if (host_fd_valid(earlier) && flock(earlier.raw, LOCK_SH | LOCK_NB) == 0) {
		host_fd_close(copy);
		*copy = host_fd_move(&earlier);
	}
}

uint64_t memfds_measure(bool *has_zero)
{
	scoped_lock(&memfds.lock);
	*has_zero = memfds.has_zero;
	return prune();
}
