#include "loader/held.h"

#include <sys/socket.h>

#include "base/results.h"
#include "loader/calls.h"
#include "loader/stub.h"
#include "loader/walk.h"
#include "protocol/open_ahead.h"

/* A claim is 0, or a file's cache_ref with this flag and, in the upper half, a term. */
#define IS_NONBLOCKING (UINT64_C(1) << 31)

/* By descriptor. Whoever takes a claim away owns its descriptor. */
static _Atomic uint64_t claims[HELD_FD_COUNT];
static volatile uint64_t inodes[HELD_FD_COUNT];
static _Atomic uint32_t tidied_term;
static _Atomic uint32_t losses;
static _Atomic pid_t owner;

uint32_t held_current_term(void)
{
	return held_term(stub_cache->epoch, stub_cache->recalls);
}

static bool take_claim(size_t index, uint64_t claim)
{
	if (!claim || !atomic_compare_exchange_strong(&claims[index], &claim, 0))
		return false;
	stub_state.held--;
	stub_state.is_held[index] = false;
	return true;
}

/* The program may have closed it and used its number again, or a copy may have replaced it. */
static void close_if_ours(size_t index, uint64_t claim, struct stat *real)
{
	real->st_ino = 0;

	const uint64_t value = walk_descriptor(stub_cache, FIRST_HELD_FD + (int)index, real);

	if (real->st_ino == inodes[index] || cache_ref_in(value) == cache_ref_in(claim))
		close_fd(FIRST_HELD_FD + (long)index);
}

static void drop(bool all, struct stat *room)
{
	for (size_t i = 0; i < HELD_FD_COUNT && stub_state.held > 0; i++) {
		const uint64_t claim = claims[i];

		if ((all || claim >> 32 != held_current_term()) && take_claim(i, claim))
			close_if_ours(i, claim, room);
	}
	losses++;
}

static void drop_all(void)
{
	drop(true, &(struct stat){0});
}

void held_drop_leftovers(void)
{
	static struct stat room;

	drop(true, &room);
}

uint32_t held_tidy(void)
{
	const uint32_t term = held_current_term();

	if (tidied_term != term) {
		tidied_term = term;
		drop(false, &(struct stat){0});
	}
	return losses;
}

/* A child's copies share their positions with its parent's. */
static bool is_owner(void)
{
	const pid_t self = own_process();

	if (owner == self)
		return true;
	drop_all();
	owner = self;
	return false;
}

static bool keep(int fd, cache_ref ref, uint64_t rest_of_claim)
{
	const struct cache_node *node = cache_at(stub_cache, ref);
	const uint64_t inode = node->status.inode;
	const long moved = plain_call(SYS_fcntl, fd, F_DUPFD_CLOEXEC, FIRST_HELD_FD, 0);
	const size_t index = (size_t)(moved - FIRST_HELD_FD);

	close_fd(fd);
	if (index >= HELD_FD_COUNT || rest_of_claim >> 32 != held_current_term()) {
		close_fd(moved);
		return moved >= 0;
	}
	inodes[index] = inode;
	stub_state.is_held[index] = true;
	stub_state.held += atomic_exchange(&claims[index], rest_of_claim | ref) == 0;
	return true;
}

bool held_receive(int channel, uint32_t term, unsigned flags)
{
	union {
		struct cmsghdr header;
		int words[CMSG_SPACE(OPEN_AHEAD_MOST_FILES * sizeof(int)) / sizeof(int)];
	} control;
	cache_ref refs[OPEN_AHEAD_MOST_FILES];
	struct iovec data = {refs, sizeof(refs)};
	struct msghdr message = {.msg_iov = &data,
				 .msg_iovlen = 1,
				 .msg_control = &control,
				 .msg_controllen = sizeof(control)};
	const int *fds = &control.words[CMSG_LEN(0) / sizeof(int)];
	bool has_room = true;

	kernel_will_fill(control);
	kernel_will_fill(refs);
	if (is_owner() && stub_state.held > HELD_FD_COUNT - OPEN_AHEAD_MOST_FILES)
		drop_all();

	const long size = plain_call(SYS_recvmsg, channel, (long)&message,
				     MSG_DONTWAIT | MSG_CMSG_CLOEXEC, 0);
	const size_t count = size > 0 && message.msg_controllen > 0
				     ? (control.header.cmsg_len - CMSG_LEN(0)) / sizeof(int)
				     : 0;

	for (size_t i = 0; i < count; i++) {
		if (refs[i] == CACHE_UNKNOWN)
			stub_map_cache(fds[i]);
		if (refs[i] == CACHE_UNKNOWN || !stub_cache ||
		    !(has_room &= !held_is_in_the_way_of(fds[i])))
			close_fd(fds[i]);
		else
			has_room = keep(fds[i], refs[i],
					(uint64_t)term << 32 |
						(flags & O_NONBLOCK ? IS_NONBLOCKING : 0));
	}
	return has_room;
}

/*
 * The cache tells of what guests have done to the file since. The host may be ahead of the cache,
 * but whatever it does to the file or its last name changes the ctime.
 */
__attribute__((noinline)) static bool is_right(long fd, uint64_t claim)
{
	const struct cache_node *node = cache_at(stub_cache, cache_ref_in(claim));
	struct stat real;
	const bool is_same = stat_unseen(fd, &real) && real.st_nlink > 0 &&
			     real.st_ino == node->status.inode &&
			     real.st_ctim.tv_sec == node->status.ctime.seconds &&
			     real.st_ctim.tv_nsec == node->status.ctime.nanoseconds &&
			     node->as_on_host && (node->granted & R_OK);

	atomic_thread_fence(memory_order_acquire);
	return is_same && claim >> 32 == held_current_term();
}

static long hand_over(size_t index, uint64_t claim, unsigned flags)
{
	const long held = FIRST_HELD_FD + (long)index;
	const long fd =
		plain_call(SYS_fcntl, held, flags & O_CLOEXEC ? F_DUPFD_CLOEXEC : F_DUPFD, 0, 0);

	if (fd >= 0 && !held_is_in_the_way_of(fd) && is_right(fd, claim)) {
		close_fd(held);
		if (!(flags & O_NONBLOCK) != !(claim & IS_NONBLOCKING))
			plain_call(SYS_fcntl, fd, F_SETFL, flags & O_NONBLOCK, 0);
		return fd;
	}
	close_fd(fd);
	close_if_ours(index, claim, &(struct stat){0});
	if (fd < 0 || held_is_in_the_way_of(fd))
		drop_all();
	return STUB_NO_ANSWER;
}

long held_take(cache_ref ref, unsigned flags)
{
	for (size_t i = 0; i < HELD_FD_COUNT && stub_state.held > 0 && ref > CACHE_MISSING; i++) {
		const uint64_t claim = claims[i];

		if (cache_ref_in(claim) == ref && is_owner() && take_claim(i, claim))
			return hand_over(i, claim, flags);
	}
	return STUB_NO_ANSWER;
}
