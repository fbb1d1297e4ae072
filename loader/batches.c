#include "loader/batches.h"

#include <sys/socket.h>

#include "loader/emulation.h"
#include "loader/listings.h"
#include "loader/walk.h"

enum {
	/* The last that fits a new process's table. Growing that stalls a program with threads. */
	SOCKET_NUMBER = 63,
	RAN_OUT = -2,
};

/*
 * After a fork, two processes have one socket. Each message can be checked by itself, so the worst
 * that follows is a miss.
 */
static struct {
	atomic_bool is_in_use; /* by some thread, or by the code that a signal has interrupted */
	int socket;
	uint64_t socket_inode;
	uint64_t epoch;
	listed_at next;
	int step;
	unsigned left; /* 0: there is no socket */
	struct open_ahead_request request;
} batch;

struct opening {
	const struct lookup_cache *cache;
	int dir;
	const char *path;
	unsigned flags;
	listed_at position;
};

static long stat_unseen(long fd, struct stat *out)
{
	return kernel_call(SYS_fstat, fd, (long)out, (long)UNTRAPPED_MARK, 0, 0, 0);
}

static void close_fd(long fd)
{
	plain_call(SYS_close, fd, 0, 0, 0);
}

/* The program may have closed the socket, and used its number again. */
__attribute__((noinline)) static uint64_t socket_inode_of(long fd)
{
	struct stat status;

	/* NOLINTNEXTLINE(*.UndefinedBinaryOperatorResult): the kernel has filled it in */
	return stat_unseen(fd, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

/* Returns the descriptor, -1 or RAN_OUT. With no `ref`, the kernel closes it. */
__attribute__((noinline)) static long receive(int socket, unsigned flags, cache_ref *ref)
{
	union {
		struct cmsghdr header;
		int words[CMSG_SPACE(sizeof(int)) / sizeof(int)];
	} control;
	cache_ref unwanted;
	struct iovec data = {ref ?: &unwanted, sizeof(*ref)};
	struct msghdr message = {.msg_iov = &data,
				 .msg_iovlen = 1,
				 .msg_control = &control,
				 .msg_controllen = ref ? CMSG_LEN(sizeof(int)) : 0};
	const long size = plain_call(SYS_recvmsg, socket, (long)&message,
				     MSG_DONTWAIT | (flags & O_CLOEXEC ? MSG_CMSG_CLOEXEC : 0), 0);

	if (size <= 0)
		return RAN_OUT;
	/* NOLINTNEXTLINE(*.UndefReturn): the kernel has filled it in */
	return message.msg_controllen > 0 ? control.words[CMSG_LEN(0) / sizeof(int)] : -1;
}

static bool has_socket(void)
{
	return batch.left > 0 && socket_inode_of(batch.socket) == batch.socket_inode;
}

static void drop(void)
{
	if (has_socket())
		close_fd(batch.socket);
	batch.left = 0;
}

/*
 * The cache tells of what guests have done to the file since. The host may be ahead of the cache,
 * but whatever it does to the file or its last name changes the ctime.
 */
__attribute__((noinline)) static bool is_right(const struct opening *opening, long fd,
					       cache_ref ref)
{
	const struct cache_node *node = cache_at(opening->cache, ref);
	struct stat real;

	if (stat_unseen(fd, &real) < 0)
		return false;

	/* NOLINTNEXTLINE(*.UndefinedBinaryOperatorResult): the kernel has filled it in */
	const bool is_same = real.st_nlink > 0 && real.st_ino == node->status.inode &&
			     real.st_ctim.tv_sec == node->status.ctime.seconds &&
			     real.st_ctim.tv_nsec == node->status.ctime.nanoseconds &&
			     node->as_on_host && (node->granted & R_OK);

	atomic_thread_fence(memory_order_acquire);
	return is_same && batch.epoch % 2 == 0 && opening->cache->epoch == batch.epoch;
}

/* How many messages come before the file's. */
static unsigned distance_to(const struct opening *opening)
{
	return (opening->position - batch.next) * (unsigned)batch.step;
}

static long take(const struct opening *opening)
{
	const unsigned distance = distance_to(opening);
	cache_ref ref = CACHE_UNKNOWN;

	for (unsigned i = 0; i < distance; i++)
		receive(batch.socket, 0, NULL);

	const long fd = receive(batch.socket, opening->flags, &ref);

	batch.next = opening->position + (unsigned)batch.step;
	batch.left -= distance + 1;
	if (batch.left == 0)
		close_fd(batch.socket);
	if (fd >= 0 && walk_path(opening->cache, opening->dir, opening->path, false) == ref &&
	    is_right(opening, fd, ref))
		return fd;
	if (fd >= 0)
		close_fd(fd);
	/* A file that was only left out spoils none of the others. */
	if (fd != -1 || ref != CACHE_UNKNOWN)
		drop();
	listings_lose_trust();
	return STUB_NO_ANSWER;
}

static bool ask_for(const struct opening *opening, int step)
{
	struct open_ahead_request *request = &batch.request;

	listings_guess(opening->position, step, request);
	if (request->count < 2)
		return false;
	request->dir = opening->dir;
	request->path = (uint64_t)opening->path;
	request->flags = opening->flags;
	batch.epoch = opening->cache->epoch;

	const long given = plain_call(SYS_prctl, OPEN_AHEAD_REQUEST, (long)request, 0, 0);
	/* The file is to get the lowest number. */
	const long socket =
		given < 0 ? given : plain_call(SYS_fcntl, given, F_DUPFD_CLOEXEC, SOCKET_NUMBER, 0);

	if (given >= 0)
		close_fd(given);
	if (socket < 0) {
		listings_give_up();
		return false;
	}
	batch.socket = (int)socket;
	batch.socket_inode = socket_inode_of(socket);
	batch.next = opening->position;
	batch.step = step;
	batch.left = request->count;
	return true;
}

static long open_listed(const struct opening *opening)
{
	const int step = listings_note_open(opening->position);

	if (distance_to(opening) < batch.left && batch.request.flags == opening->flags &&
	    has_socket())
		return take(opening);
	if (batch.left > 0)
		listings_lose_trust();
	drop();
	if (step == 0)
		return STUB_NO_ANSWER;

	/* Asking takes long, and a thread that is cancelled in the stub cannot unwind. */
	const uint64_t mask = block_signals(UINT64_MAX);
	const long fd = ask_for(opening, step) ? take(opening) : STUB_NO_ANSWER;

	block_signals(mask);
	return fd;
}

long batches_open(const struct lookup_cache *cache, int dir, const char *path, unsigned flags)
{
	struct opening opening = {cache, dir, path, flags, 0};
	struct walk_name name;

	if ((flags & ~OPEN_AHEAD_FLAGS) || listings_are_empty())
		return STUB_NO_ANSWER;

	const cache_ref directory = walk_parent(cache, dir, path, &name);

	if (directory <= CACHE_MISSING ||
	    !listings_find(directory, name.text, name.size, &opening.position) ||
	    atomic_exchange(&batch.is_in_use, true))
		return STUB_NO_ANSWER;

	const long fd = open_listed(&opening);

	batch.is_in_use = false;
	return fd;
}
