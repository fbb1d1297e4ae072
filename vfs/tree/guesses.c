#include "vfs/tree/guesses.h"

#include <stdatomic.h>

#include "base/scoped.h"
#include "base/seqpacket.h"

static atomic_int latest = -1;

static void replace_latest(struct host_fd next)
{
	scoped_fd former = {atomic_exchange(&latest, next.raw)};
	char byte;

	if (host_fd_valid(former) && shutdown(former.raw, SHUT_RD) == 0) {
		while (seqpacket_receive(former, &byte, 1, NULL, MSG_DONTWAIT) > 0)
			continue;
	}
}

int guesses_begin(struct host_fd *sender, struct host_fd *out)
{
	struct host_fd kept = HOST_FD_NONE;
	int err = seqpacket_pair(sender, out);

	if (err == 0 && (err = host_fd_duplicate(*out, &kept)) == 0)
		replace_latest(kept);
	return err;
}

void guesses_take_back(void)
{
	replace_latest(HOST_FD_NONE);
}
