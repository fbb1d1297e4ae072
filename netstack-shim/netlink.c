#include "netstack-shim/netlink.h"

#include "base/scoped.h"
#include "netstack-shim/receive_queue.h"
#include "protocol/emulator.h"

/* Linux takes the process id if that is free. Ports need not differ here: none can be addressed. */
static void ensure_port(struct socket *socket)
{
	if (!socket->name.netlink.nl_pid)
		socket->name.netlink.nl_pid = (uint32_t)socket->pid;
}

int netlink_bind(struct socket *socket, const struct net_address *address)
{
	struct sockaddr_nl *own = &socket->name.netlink;

	if (address->length < sizeof(*own) || address->family != AF_NETLINK ||
	    (own->nl_pid && address->netlink.nl_pid && address->netlink.nl_pid != own->nl_pid))
		return -EINVAL;
	if (!own->nl_pid)
		own->nl_pid = address->netlink.nl_pid;
	own->nl_groups = address->netlink.nl_groups;
	ensure_port(socket);
	return 0;
}

int netlink_check_destination(const struct net_address *address)
{
	if (address->length < sizeof(address->netlink) || address->family != AF_NETLINK)
		return -EINVAL;
	return address->netlink.nl_pid || address->netlink.nl_groups ? -EPERM : 0;
}

int netlink_answer(struct socket *socket, const void *data, size_t size)
{
	scoped_free char *replies = NULL;

	ensure_port(socket);

	const struct emulator_frame frame = {EMULATOR_NETLINK, .value = socket->kind.protocol,
					     .place = socket->name.netlink.nl_pid};
	const int64_t length =
		emulator_ask((struct emulator_question){frame, data, .size = size}, &replies);
	struct wire_reader in = {(uint8_t *)replies, length < 0 ? 0 : (size_t)length, length < 0};

	while (in.left > 0 && !in.failed) {
		struct datagram reply = {.from = address_unnamed(AF_NETLINK)};

		reply.data = wire_get_bytes(&in, &reply.size);
		in.failed |= !in.failed && receive_queue_put(socket, &reply) < 0;
	}
	if (in.failed)
		socket->error = ENOBUFS;
	return 0;
}
