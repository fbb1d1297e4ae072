#include "launcher/run/pause.h"

#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/seqpacket.h"
#include "protocol/supervisor.h"
#include "state/review_client.h"

int pause_begin(struct host_fd supervisor, const struct sandbox *sandbox, struct host_fd client,
		bool stops_guests, struct host_fd *out)
{
	const struct supervisor_order order = {ORDER_PAUSE, stops_guests ? SIGSTOP : 0, 0};
	scoped_fd far_end = HOST_FD_NONE;
	int err = seqpacket_pair(out, &far_end);

	if (err == 0)
		err = supervisor_order(supervisor, order, &(struct passed_fds){{far_end}, 1});
	if (err < 0)
		return err;
	return seqpacket_send(client, "", 1, &(struct passed_fds){{*out, sandbox->directory}, 2},
			      MSG_DONTWAIT);
}

void pause_end(struct sandbox *sandbox, struct host_fd *end)
{
	/* The guests are about to go on with the old journal, and a later recovery must keep
	 * theirs. */
	if (review_recover(sandbox) < 0)
		unlinkat(sandbox->directory.raw, "apply/journal", 0);
	host_fd_close(end);
}
