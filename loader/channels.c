#include "loader/channels.h"

#include <errno.h>
#include <sys/socket.h>

#include "base/results.h"
#include "loader/calls.h"
#include "loader/held.h"
#include "loader/stub.h"
#include "loader/walk.h"

enum {
	CHANNEL_COUNT = 4,
	/* A channel costs about what it saves in so many opens. */
	PATIENCE = 8,
	PATIENCE_AFTER_REFUSAL = 256,
};

static struct channel channels[CHANNEL_COUNT];
static volatile int wishes;

/* The program may have closed it, and used its number again. */
__attribute__((noinline)) static uint64_t socket_inode_of(long fd)
{
	struct stat status;

	return stat_unseen(fd, &status) && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

static void close_channel(struct channel *channel)
{
	if (!channel->inode)
		return;
	stub_state.is_held[channel->fd - FIRST_HELD_FD] = false;
	if (socket_inode_of(channel->fd) == channel->inode)
		close_fd(channel->fd);
	channel->inode = 0;
}

static bool renew(struct channel *channel)
{
	close_channel(channel);

	const long given = plain_call(SYS_prctl, CHANNEL_REQUEST, 0, 0, 0);
	const long moved =
		held_is_in_the_way_of(given)
			? -1
			: plain_call(SYS_fcntl, given, F_DUPFD_CLOEXEC, FIRST_HELD_FD, 0);

	close_fd(given);
	wishes = fd_may_be_held(moved) ? 0 : -PATIENCE_AFTER_REFUSAL;
	if (!fd_may_be_held(moved)) {
		close_fd(moved);
		return false;
	}
	stub_state.is_held[moved - FIRST_HELD_FD] = true;
	channel->fd = (int)moved;
	channel->inode = socket_inode_of(moved);
	channel->process = own_process();
	return true;
}

/* A child's copy would get its parent's messages. */
static bool is_usable(const struct channel *channel)
{
	return channel->inode && channel->process == own_process() &&
	       socket_inode_of(channel->fd) == channel->inode;
}

struct channel *channels_take(bool is_needed)
{
	struct channel *channel = channels;

	while (channel < channels + CHANNEL_COUNT && atomic_flag_test_and_set(&channel->is_taken))
		channel++;
	if (channel == channels + CHANNEL_COUNT)
		return NULL;

	const bool is_ready = is_usable(channel);

	if (!is_ready && ++wishes < (is_needed ? 0 : PATIENCE)) {
		atomic_flag_clear(&channel->is_taken);
		return NULL;
	}
	channel->former_mask = block_signals(UINT64_MAX);
	if (is_ready || renew(channel))
		return channel;
	channels_give_back(channel, false);
	return NULL;
}

void channels_give_back(struct channel *channel, bool has_worked)
{
	const uint64_t mask = channel->former_mask;

	if (!has_worked)
		close_channel(channel);
	atomic_flag_clear(&channel->is_taken);
	block_signals(mask);
}

__attribute__((noinline)) static long receive(const struct channel *channel, unsigned flags)
{
	union {
		struct cmsghdr header;
		int words[CMSG_SPACE(sizeof(int)) / sizeof(int)];
	} control = {0};
	char byte;
	struct iovec data = {&byte, 1};
	struct msghdr message = {.msg_iov = &data,
				 .msg_iovlen = 1,
				 .msg_control = &control,
				 .msg_controllen = CMSG_LEN(sizeof(int))};
	const long size = plain_call(SYS_recvmsg, channel->fd, (long)&message,
				     MSG_DONTWAIT | (flags & O_CLOEXEC ? MSG_CMSG_CLOEXEC : 0), 0);

	return size > 0 && message.msg_controllen > 0 ? control.words[CMSG_LEN(0) / sizeof(int)]
						      : -EMFILE;
}

/* One of the host's file may have missed a copy-up while it was in the channel. */
__attribute__((noinline)) static bool may_be_stale(int fd)
{
	struct stat real;
	const uint64_t value = walk_descriptor(stub_cache, fd, &real);
	const struct cache_node *node = cache_at(stub_cache, cache_ref_in(value));

	return cache_ref_in(value) == CACHE_UNKNOWN || !(cache_stamp_in(value) || node->as_on_host);
}

long channels_open(int dir, const char *path, unsigned flags, unsigned mode)
{
	struct channel *channel = channels_take(false);

	if (!channel)
		return STUB_NO_ANSWER;

	const uint32_t term = held_current_term();
	const long answer = kernel_call(SYS_openat, dir, (long)path, flags, mode,
					(long)channel->inode, (long)UNTRAPPED_MARK);
	long result = answer == SENT_THROUGH_CHANNEL ? receive(channel, flags) : answer;
	const bool has_worked = answer == SENT_THROUGH_CHANNEL
					? result >= 0 && !held_is_in_the_way_of(result)
					: answer < 0;

	if (result >= 0 && !(flags & (O_ACCMODE | O_TRUNC | O_EXCL)) &&
	    term != held_current_term() && may_be_stale((int)result)) {
		close_fd(result);
		result = -EAGAIN;
	}
	channels_give_back(channel, has_worked);
	return result == -EAGAIN ? STUB_NO_ANSWER : result;
}
