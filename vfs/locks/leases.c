#include "vfs/locks/leases.h"

#include <sys/mman.h>

#include "protocol/lock_lease.h"

static struct {
	struct lease {
		struct file_lock holder;
		struct lock_lease *shared;
	} items[64];
	atomic_size_t count;
} leases;

bool leases_exist(void)
{
	return leases.count > 0;
}

bool leases_are_full(void)
{
	return leases.count == ARRAY_LENGTH(leases.items);
}

/* The seals keep a guest from taking the page away under us. */
int leases_grant(const struct file_lock *holder, struct host_fd *out)
{
	scoped_fd file = {memfd_create("cordon-lease", MFD_CLOEXEC | MFD_ALLOW_SEALING)};
	struct lock_lease *shared = MAP_FAILED;

	if (ftruncate(file.raw, sizeof(*shared)) == 0 &&
	    fcntl(file.raw, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0)
		shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED, file.raw,
			      0);
	if (shared == MAP_FAILED)
		return -ENOLCK;
	leases.items[leases.count++] = (struct lease){*holder, shared};
	*out = host_fd_move(&file);
	return 0;
}

static void recall(struct lease lease, lease_replayer *replay)
{
	const uint32_t current = atomic_exchange(&lease.shared->current, LOCK_LEASE_RECALLED);
	struct lock_log log;

	memcpy(&log, &lease.shared->logs[current % 2], sizeof(log));
	munmap(lease.shared, sizeof(*lease.shared));
	for (size_t i = 0; i < log.count && i < LOCK_LOG_LENGTH; i++) {
		const struct logged_lock request = log.requests[i];

		lease.holder.first = request.first;
		lease.holder.last = request.last;
		lease.holder.type = request.type;
		if (request.first >= 0 && request.first <= request.last &&
		    (request.type == F_RDLCK || request.type == F_WRLCK || request.type == F_UNLCK))
			replay(lease.holder);
	}
}

void leases_recall(struct file_id file, pid_t process, lease_replayer *replay)
{
	for (size_t i = leases.count; i-- > 0;) {
		const struct lease lease = leases.items[i];

		if (same_file(lease.holder.file, file) || lease.holder.owner.pid == process ||
		    (!file.inode && !process)) {
			leases.items[i] = leases.items[--leases.count];
			recall(lease, replay);
		}
	}
}
