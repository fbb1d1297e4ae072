#include "loader/lock_leases.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "base/results.h"
#include "loader/calls.h"
#include "loader/stub.h"
#include "loader/walk.h"
#include "protocol/lock_lease.h"

enum {
	LEASE_COUNT = 8,
	/* A lease costs about as much as this many calls. The wait doubles after each that is lost.
	 */
	LEAST_PATIENCE = 8,
	MOST_PATIENCE = 1024,
};

static struct lease {
	struct lock_lease *shared; /* or NULL */
	uint64_t inode;
	uint64_t record; /* see record_of() */
	pid_t process;
	int fd;
	unsigned calls;
	unsigned patience;
} leases[LEASE_COUNT];

/* By some thread, or by the code that a signal has interrupted. */
static atomic_flag is_in_use;

static void end(struct lease *lease)
{
	if (lease->shared)
		plain_call(SYS_munmap, (long)lease->shared, sizeof(*lease->shared), 0, 0);
	lease->shared = NULL;
}

/* A new file may get the inode of one that was removed, but not its record in the cache. */
static uint64_t record_of(int fd, struct stat *real)
{
	const uint64_t epoch = stub_cache->epoch;
	const uint64_t value = walk_descriptor(stub_cache, fd, real);

	return cache_stamp_in(value) & DESCRIPTOR_OF_BACKING && epoch == stub_cache->epoch
		       ? epoch << CACHE_REF_BITS | cache_ref_in(value)
		       : 0;
}

static void ask(struct lease *lease, struct stat *room)
{
	const uint64_t mask = block_signals(UINT64_MAX);
	const long file = plain_call(SYS_prctl, LOCK_LEASE_REQUEST, lease->fd, 0, 0);
	const long address = kernel_call(SYS_mmap, 0, sizeof(*lease->shared),
					 PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);

	close_fd(file);
	block_signals(mask);
	lease->shared = address > 0 ? (struct lock_lease *)address : NULL;
	lease->record = record_of(lease->fd, room);
	if (!lease->record)
		end(lease);
	lease->calls = 0;
	if (lease->patience < MOST_PATIENCE)
		lease->patience *= 2;
}

/* The number may mean another file by now, and a child has none of its parent's locks. */
__attribute__((noinline)) static struct lease *lease_for(int fd)
{
	struct lease *lease = &leases[(unsigned)fd % LEASE_COUNT];
	const pid_t self = own_process();
	struct stat real;

	real.st_ino = 0;

	const uint64_t record = record_of(fd, &real);

	if (lease->fd != fd || lease->inode != real.st_ino || lease->process != self) {
		end(lease);
		*lease = (struct lease){NULL, real.st_ino, 0, self, fd, 0, LEAST_PATIENCE};
	}
	if (lease->shared &&
	    (lease->record != record || lease->shared->current >= LOCK_LEASE_RECALLED))
		end(lease);
	if (!lease->shared && ++lease->calls >= lease->patience)
		ask(lease, &real);
	return lease->shared ? lease : NULL;
}

/* A request makes those that it covers needless. */
static bool log_request(struct lock_lease *shared, struct logged_lock request)
{
	uint32_t current = shared->current;

	if (current >= LOCK_LEASE_RECALLED)
		return false;

	const struct lock_log *former = &shared->logs[current];
	struct lock_log *next = &shared->logs[!current];
	uint32_t count = 0;

	for (uint32_t i = 0; i < former->count && i < LOCK_LOG_LENGTH; i++) {
		if (former->requests[i].first < request.first ||
		    former->requests[i].last > request.last)
			next->requests[count++] = former->requests[i];
	}
	if (count == LOCK_LOG_LENGTH)
		return false;
	next->requests[count] = request;
	next->count = count + 1;
	return atomic_compare_exchange_strong(&shared->current, &current, !current);
}

/* Whatever is unusual, or wrong, is left to the supervisor. */
static bool is_plain(int command, const struct flock *range)
{
	return (range->l_type == F_RDLCK || range->l_type == F_WRLCK ||
		(range->l_type == F_UNLCK && command != F_GETLK)) &&
	       range->l_whence == SEEK_SET && range->l_start >= 0 && range->l_len >= 0 &&
	       range->l_len <= INT64_MAX - range->l_start;
}

static bool answer(int fd, int command, const struct flock *range, uint64_t to)
{
	const struct lease *lease = lease_for(fd);
	const short none = F_UNLCK;

	if (!lease)
		return false;
	if (command == F_GETLK)
		return guarded_copy((char *)to + offsetof(struct flock, l_type), &none,
				    sizeof(none));
	return log_request(
		lease->shared,
		(struct logged_lock){range->l_start,
				     range->l_len ? range->l_start + range->l_len - 1 : INT64_MAX,
				     range->l_type});
}

long lock_leases_answer(int fd, int command, uint64_t range)
{
	struct flock copy;

	if ((command != F_SETLK && command != F_SETLKW && command != F_GETLK) ||
	    !guarded_copy(&copy, (const void *)range, sizeof(copy)) || !is_plain(command, &copy) ||
	    atomic_flag_test_and_set(&is_in_use))
		return STUB_NO_ANSWER;

	const bool is_answered = answer(fd, command, &copy, range);

	atomic_flag_clear(&is_in_use);
	return is_answered ? 0 : STUB_NO_ANSWER;
}
