#include "vfs/tree/guesses.h"

#include <stdatomic.h>

#include "base/scoped.h"
#include "vfs/tree/lookup_cache.h"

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

int guesses_send(const cache_ref refs[], const struct passed_fds *files, struct host_fd *out)
{
	scoped_fd sender = HOST_FD_NONE;
	struct host_fd kept = HOST_FD_NONE;
	const int err = seqpacket_pair(&sender, out) ?: host_fd_duplicate(*out, &kept);

	if (err < 0)
		return err;
	replace_latest(kept);
	/* If another has taken its place meanwhile, the guest finds it empty. */
	seqpacket_send(sender, refs, files->count * sizeof(*refs), files, MSG_DONTWAIT);
	return 0;
}

void guesses_take_back(void)
{
	cache_note_recall();
	replace_latest(HOST_FD_NONE);
}
