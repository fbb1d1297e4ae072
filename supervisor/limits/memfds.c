#include "supervisor/limits/memfds.h"

#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/sysmacros.h>

#include "base/scoped.h"
#include "supervisor/limits/shared_maps.h"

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

struct memfds {
	pthread_mutex_t lock;
	dev_t device;
	struct id_map known;
	struct wire_writer list;
	size_t prune_at;
};

int memfds_create(struct sandbox *sandbox)
{
	if (!sandbox->plan->measures)
		return 0;
	sandbox->memfds = malloc(sizeof(*sandbox->memfds));
	if (!sandbox->memfds)
		return -ENOMEM;
	*sandbox->memfds = (struct memfds){.lock = PTHREAD_MUTEX_INITIALIZER,
					   .device = sandbox->loader_file.device,
					   .known.seed = sandbox->tasks.seed};
	return 0;
}

static uint64_t prune(struct memfds *memfds)
{
	struct memfd *kept = (struct memfd *)memfds->list.data;
	uint64_t bytes = 0;
	struct stat status;

	for_each_item(struct memfd, memfd, memfds->list) {
		if (flock(memfd->own.raw, LOCK_EX | LOCK_NB) == 0) {
			id_map_remove(&memfds->known, memfd->id);
			host_fd_close(&memfd->own);
			continue;
		}
		bytes += fstat(memfd->own.raw, &status) == 0
				 ? (uint64_t)status.st_blocks * S_BLKSIZE
				 : 0;
		*kept++ = *memfd;
	}
	memfds->list.size = memfds->known.count * sizeof(struct memfd);
	memfds->prune_at = 2 * memfds->known.count;
	return bytes;
}

static int reopen(struct sandbox *sandbox, struct host_fd file, struct host_fd *out)
{
	char name[32];

	snprintf(name, sizeof(name), "self/fd/%d", file.raw);
	return host_fd_open_at(sandbox->proc, name, O_RDONLY, out);
}

static int enter(struct sandbox *sandbox, struct host_fd file, struct file_id id)
{
	struct memfds *memfds = sandbox->memfds;
	scoped_fd own = HOST_FD_NONE;

	if (memfds->known.count > memfds->prune_at || memfds->known.count == MEMFD_LIMIT)
		prune(memfds);
	if (memfds->known.count == MEMFD_LIMIT)
		return -ENFILE;

	int err = reopen(sandbox, file, &own);
	struct memfd *slot = err < 0 ? NULL : wire_reserve(&memfds->list, sizeof(*slot));

	if (!slot)
		return err < 0 ? err : -ENOMEM;
	err = id_map_put(&memfds->known, id, memfds);
	if (err < 0)
		memfds->list.size -= sizeof(*slot);
	else
		*slot = (struct memfd){.own = host_fd_move(&own), .id = id};
	return err;
}

int memfds_note(struct sandbox *sandbox, struct host_fd file)
{
	struct memfds *memfds = sandbox->memfds;
	struct stat status;

	if (!memfds || fstat(file.raw, &status) < 0)
		return 0;
	if (S_ISCHR(status.st_mode) && status.st_rdev == makedev(1, 5) &&
	    (fcntl(file.raw, F_GETFL) & O_ACCMODE) == O_RDWR)
		shared_maps_note_zero(sandbox);
	if (status.st_dev != memfds->device)
		return 0;

	const struct file_id id = {status.st_dev, status.st_ino};

	scoped_lock(&memfds->lock);
	if (flock(file.raw, LOCK_SH | LOCK_NB) < 0)
		return last_error();
	return id_map_get(&memfds->known, id) ? 0 : enter(sandbox, file, id);
}

void memfds_share_program(struct sandbox *sandbox, struct host_fd *copy,
			  const struct sha256 *digest)
{
	struct memfds *memfds = sandbox->memfds;
	scoped_fd earlier = HOST_FD_NONE;
	struct stat status;

	if (!memfds || fstat(copy->raw, &status) < 0)
		return;

	scoped_lock(&memfds->lock);
	for_each_item(struct memfd, memfd, memfds->list) {
		if (memfd->id.inode == status.st_ino) {
			memfd->is_program = true;
			memfd->digest = *digest;
		} else if (memfd->is_program && !host_fd_valid(earlier) &&
			   memcmp(&memfd->digest, digest, sizeof(*digest)) == 0) {
			reopen(sandbox, memfd->own, &earlier);
		}
	}
	if (host_fd_valid(earlier) && flock(earlier.raw, LOCK_SH | LOCK_NB) == 0) {
		host_fd_close(copy);
		*copy = host_fd_move(&earlier);
	}
}

uint64_t memfds_measure(struct sandbox *sandbox)
{
	scoped_lock(&sandbox->memfds->lock);
	return prune(sandbox->memfds);
}
