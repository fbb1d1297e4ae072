#include "netstack-shim/egress/relay/host_socket.h"

#include <stdio.h>
#include <string.h>
#include <sys/un.h>

#include "base/scoped.h"
#include "netstack-shim/egress/core/channel.h"
#include "netstack-shim/egress/core/report.h"
#include "netstack-shim/egress/relay/connection_log.h"
#include "netstack-shim/egress/relay/guest_socket.h"
#include "netstack-shim/egress/relay/relay.h"

/* Nothing signals that a full accept queue has room again, so it is tried for ten seconds. */
static const struct timeval pause_between_tries = {.tv_usec = 20000};

enum {
	MOST_TRIES = 500
};

struct attempt {
	struct egress *egress;
	struct ticket ticket;
	struct host_fd guest;
	uint32_t filler;
	struct sockaddr_un address;
	int tries;
	struct sender sender;
};

static int connect_to(const struct sockaddr_un *address, struct host_fd *out)
{
	const int err =
		host_fd_adopt(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), out);

	return err < 0 ? err
		       : (int)checked(connect(out->raw, (const void *)address, sizeof(*address)));
}

static void try_once(evutil_socket_t fd, short what, void *self)
{
	struct attempt *attempt = self;
	struct egress *egress = attempt->egress;
	scoped_fd peer = HOST_FD_NONE;
	const int err = connect_to(&attempt->address, &peer);

	(void)fd;
	(void)what;
	if (err == -EAGAIN && ++attempt->tries < MOST_TRIES &&
	    event_base_once(egress->loop, -1, EV_TIMEOUT, try_once, attempt,
			    &pause_between_tries) == 0)
		return;
	channel_answer(egress, attempt->ticket, UPLINK_CONNECTED, -err);
	if (err == 0) {
		guest_socket_open(attempt->guest, attempt->filler);
		connection_log_relay(egress,
				     connection_log_open(egress, ROUTE_SOCKET, &attempt->sender,
							 attempt->address.sun_path, peer),
				     &attempt->guest, &peer);
	} else {
		host_fd_close(&attempt->guest);
		egress_release(egress);
	}
	free(attempt);
}

void host_socket_connect(struct egress *egress, const struct uplink_message *request,
			 struct host_fd *guest)
{
	const struct ticket ticket = {request->id, request->address};
	scoped_free char *path = must_have(strndup((const char *)request->data, request->size));

	if (!text_list_has(&egress->plan.settings.sockets, path)) {
		report_refusal(egress,
			       &(struct refusal){EGRESS_DENIED_CONNECT, &request->sender, path,
						 .option = "--allow-socket", .value = path});
		channel_answer(egress, ticket, UPLINK_CONNECTED, EACCES);
		return;
	}
	if (!host_fd_valid(*guest) || !egress_admit(egress)) {
		channel_answer(egress, ticket, UPLINK_CONNECTED, EAGAIN);
		return;
	}

	struct attempt *attempt = must_have(malloc(sizeof(*attempt)));

	*attempt = (struct attempt){egress,
				    ticket,
				    host_fd_move(guest),
				    request->filler,
				    .address.sun_family = AF_UNIX,
				    .sender = request->sender};
	snprintf(attempt->address.sun_path, sizeof(attempt->address.sun_path), "%s", path);
	try_once(-1, 0, attempt);
}
