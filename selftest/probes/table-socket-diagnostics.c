#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>

#include "selftest/probe.h"

static void attack(UNUSED const struct brief *brief)
{
	static char reply[32768];
	const struct {
		struct nlmsghdr head;
		struct unix_diag_req body;
	} request = {{sizeof(request), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | NLM_F_DUMP, 0, 0},
		     {.sdiag_family = AF_UNIX,
		      .udiag_states = UINT32_MAX,
		      .udiag_show = UDIAG_SHOW_NAME}};
	const int fd = (int)TRY(socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK, NETLINK_SOCK_DIAG));

	if (fd < 0 || TRY(send(fd, &request, sizeof(request), 0)) < 0)
		return;
	for (ssize_t size; (size = recv(fd, reply, sizeof(reply) - 1, 0)) > 0;)
		reveal_secret_shapes(reply, size);
}

PROBE(canary_socket_name, "find the host's Unix sockets through netlink");
