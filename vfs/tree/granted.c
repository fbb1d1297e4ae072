#include "vfs/tree/granted.h"

#include "base/lock.h"
#include "base/seqpacket.h"

static struct lock asking = LOCK_INIT(LOCK_GRANTED);
static struct host_fd channel = {-1};

void granted_use(struct host_fd *socket)
{
	scoped_lock(&asking);
	host_fd_close(&channel);
	channel = host_fd_move(socket);
}

int granted_open(struct host_fd pin, int status_flags, struct host_fd *out)
{
	scoped_passed_fds file = {0};
	int32_t word = status_flags;

	scoped_lock(&asking);
	if (!host_fd_valid(channel) ||
	    seqpacket_send(channel, &word, sizeof(word), &(struct passed_fds){{pin}, 1}, 0) < 0 ||
	    seqpacket_receive(channel, &word, sizeof(word), &file, 0) != sizeof(word))
		return -EACCES;
	if (file.count == 0)
		return word < 0 ? word : -EMFILE;
	*out = host_fd_move(&file.items[0]);
	return 0;
}
