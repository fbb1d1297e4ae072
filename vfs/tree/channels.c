#include "vfs/tree/channels.h"

#include "base/stat.h"
#include "vfs/api/events.h"
#include "vfs/tree/lookup_cache.h"

enum {
	/* Loaders close theirs at once, so these few go round. */
	FOR_STARTS = 4,
	CHANNEL_LIMIT = 32, /* a further one takes the place of the oldest */
};

static struct {
	struct lock lock;
	struct channel {
		uint64_t inode; /* or 0 */
		struct host_fd sender;
		struct host_fd receiver;
	} all[FOR_STARTS + CHANNEL_LIMIT], *with_guesses;
	unsigned starts;
	unsigned others;
} channels = {.lock = LOCK_INIT(LOCK_CHANNELS)};

static void take_guesses_back(void)
{
	const struct channel *channel = move_pointer(&channels.with_guesses);
	char byte;

	if (channel)
		seqpacket_receive(channel->receiver, &byte, 1, NULL, MSG_DONTWAIT);
}

static int renew(struct channel *channel)
{
	struct statx status;

	if (channel == channels.with_guesses)
		take_guesses_back();
	if (channel->inode) {
		host_fd_close(&channel->sender);
		host_fd_close(&channel->receiver);
	}

	const int err = seqpacket_pair(&channel->sender, &channel->receiver);

	channel->inode =
		err == 0 && stat_descriptor(channel->receiver, &status) == 0 ? status.stx_ino : 0;
	return err < 0 ? err : (int)checked(shutdown(channel->sender.raw, SHUT_RD));
}

int vfs_channel_open(bool for_start, uint64_t *inode, struct host_fd *out)
{
	scoped_lock(&channels.lock);
	struct channel *channel =
		for_start ? &channels.all[channels.starts++ % FOR_STARTS]
			  : &channels.all[FOR_STARTS + channels.others++ % CHANNEL_LIMIT];
	const int err = for_start && channel->inode ? 0 : renew(channel);

	*inode = channel->inode;
	return err < 0 ? err : host_fd_duplicate(channel->receiver, out);
}

static int send_through(uint64_t inode, const void *data, size_t size,
			const struct passed_fds *files, bool are_guesses)
{
	scoped_lock(&channels.lock);
	for (struct channel *channel = channels.all;
	     inode && channel < channels.all + ARRAY_LENGTH(channels.all); channel++) {
		if (channel->inode != inode)
			continue;
		if (are_guesses || channel == channels.with_guesses)
			take_guesses_back();
		if (are_guesses)
			channels.with_guesses = channel;
		return seqpacket_send(channel->sender, data, size, files, MSG_DONTWAIT);
	}
	return -ENOTCONN;
}

int vfs_channel_send(uint64_t channel, struct host_fd file)
{
	return send_through(channel, "", 1, &(struct passed_fds){{file}, 1}, false);
}

int channels_send_guesses(uint64_t channel, const cache_ref refs[], const struct passed_fds *files)
{
	return files->count ? send_through(channel, refs, files->count * sizeof(*refs), files, true)
			    : 0;
}

void channels_take_back(void)
{
	cache_note_recall();

	scoped_lock(&channels.lock);
	take_guesses_back();
}
