#include "netstack-shim/netlink.h"

#include <linux/if.h>
#include <linux/rtnetlink.h>
#include <string.h>

#include "netstack-shim/interfaces.h"
#include "netstack-shim/receive_queue.h"

struct reply {
	struct wire_writer bytes;
	const struct nlmsghdr *request;
	uint32_t port;
	size_t start; /* of the message that is being written */
};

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

static void append(struct reply *reply, const void *data, size_t size)
{
	struct wire_writer *out = &reply->bytes;

	wire_put_raw(out, data, size);
	wire_reserve(out, NLMSG_ALIGN(out->size) - out->size);

	uint32_t length = (uint32_t)(out->size - reply->start);

	if (!out->failed)
		memcpy(out->data + reply->start, &length, sizeof(length));
}

static bool is_dump(const struct nlmsghdr *request)
{
	return request->nlmsg_flags & NLM_F_DUMP;
}

static void begin(struct reply *reply, uint16_t type, const void *body, size_t size)
{
	bool multiple = type != NLMSG_ERROR && is_dump(reply->request);
	const struct nlmsghdr header = {0, type, multiple ? NLM_F_MULTI : 0,
					reply->request->nlmsg_seq, reply->port};

	reply->start = reply->bytes.size;
	append(reply, &header, sizeof(header));
	append(reply, body, size);
}

static void attribute(struct reply *reply, uint16_t type, const void *data, size_t size)
{
	append(reply, &(struct rtattr){(uint16_t)RTA_LENGTH(size), type}, sizeof(struct rtattr));
	append(reply, data, size);
}

static void put_link(struct reply *reply, const struct interface *interface)
{
	const struct ifinfomsg link = {.ifi_type = interface->hardware,
				       .ifi_index = interface->index,
				       .ifi_flags = interface->flags | IFF_LOWER_UP};
	uint8_t state = interface_is_loopback(interface) ? IF_OPER_UNKNOWN : IF_OPER_UP;

	begin(reply, RTM_NEWLINK, &link, sizeof(link));
	attribute(reply, IFLA_IFNAME, interface->name, strlen(interface->name) + 1);
	attribute(reply, IFLA_TXQLEN, &(int){INTERFACE_QUEUE_LENGTH}, sizeof(int));
	attribute(reply, IFLA_OPERSTATE, &state, sizeof(state));
	attribute(reply, IFLA_MTU, &interface->mtu, sizeof(interface->mtu));
	attribute(reply, IFLA_ADDRESS, interface->hardware_address, ETH_ALEN);
}

static void put_address(struct reply *reply, const struct interface *interface, uint8_t family)
{
	const struct ifaddrmsg address = {
		.ifa_family = family,
		.ifa_prefixlen = family == AF_INET ? interface->v4_prefix : 128,
		.ifa_flags = IFA_F_PERMANENT,
		.ifa_scope = interface_is_loopback(interface) ? RT_SCOPE_HOST : RT_SCOPE_UNIVERSE,
		.ifa_index = (uint32_t)interface->index,
	};

	begin(reply, RTM_NEWADDR, &address, sizeof(address));
	if (family == AF_INET6) {
		attribute(reply, IFA_ADDRESS, &interface->v6, sizeof(interface->v6));
		return;
	}
	attribute(reply, IFA_ADDRESS, &(in_addr_t){htonl(interface->v4)}, sizeof(in_addr_t));
	attribute(reply, IFA_LOCAL, &(in_addr_t){htonl(interface->v4)}, sizeof(in_addr_t));
	attribute(reply, IFA_LABEL, interface->name, strlen(interface->name) + 1);
}

/* Routes, neighbours and all else have empty lists. */
static void put_list(struct reply *reply, uint8_t family)
{
	uint16_t type = reply->request->nlmsg_type;

	for (size_t i = 0; i < INTERFACE_COUNT; i++) {
		if (type == RTM_GETLINK)
			put_link(reply, &interfaces[i]);
		if (type == RTM_GETADDR && family != AF_INET6)
			put_address(reply, &interfaces[i], AF_INET);
	}
	for (size_t i = 0; i < INTERFACE_COUNT && type == RTM_GETADDR && family != AF_INET; i++)
		put_address(reply, &interfaces[i], AF_INET6);
}

static int put_one_link(struct reply *reply)
{
	const struct ifinfomsg *wanted = NLMSG_DATA(reply->request);
	const struct rtattr *name = IFLA_RTA(wanted);
	int left = (int)IFLA_PAYLOAD(reply->request);

	if (left < 0)
		return -EINVAL;
	while (RTA_OK(name, left) && name->rta_type != IFLA_IFNAME)
		name = RTA_NEXT(name, left);

	const struct interface *found = interface_find(wanted->ifi_index, RTA_DATA(name),
						       RTA_OK(name, left) ? RTA_PAYLOAD(name) : 0);

	if (found)
		put_link(reply, found);
	return found ? 0 : -ENODEV;
}

static void post(struct socket *socket, struct reply *reply)
{
	const struct datagram datagram = {.from = address_unnamed(AF_NETLINK),
					  .data = reply->bytes.data,
					  .size = reply->bytes.size};

	if (reply->bytes.failed || (datagram.size > 0 && receive_queue_put(socket, &datagram) < 0))
		socket->error = ENOBUFS;
	wire_writer_free(&reply->bytes);
}

static void answer(struct socket *socket, const struct nlmsghdr *request)
{
	struct reply reply = {.request = request, .port = socket->name.netlink.nl_pid};
	/* The types come in fours: new, delete, get and set. */
	bool reads = request->nlmsg_type >= RTM_BASE && request->nlmsg_type % 4 == RTM_GETLINK % 4;
	bool lists = reads && is_dump(request);
	struct nlmsgerr verdict = {reads ? -EOPNOTSUPP : -EPERM, *request};

	if (lists)
		put_list(&reply, NLMSG_PAYLOAD(request, 0) ? *(uint8_t *)NLMSG_DATA(request) : 0);
	else if (request->nlmsg_type == RTM_GETLINK)
		verdict.error = put_one_link(&reply);
	post(socket, &reply);
	if (lists)
		begin(&reply, NLMSG_DONE, &(int){0}, sizeof(int));
	else if (verdict.error || (request->nlmsg_flags & NLM_F_ACK))
		begin(&reply, NLMSG_ERROR, &verdict, sizeof(verdict));
	post(socket, &reply);
}

int netlink_answer(struct socket *socket, const void *data, size_t size)
{
	/* It is signed, because the padding of the last request may be missing. */
	int64_t left = (int64_t)size;

	ensure_port(socket);
	for (const struct nlmsghdr *each = data; !socket->error && NLMSG_OK(each, left);
	     each = NLMSG_NEXT(each, left)) {
		if (each->nlmsg_flags & NLM_F_REQUEST)
			answer(socket, each);
	}
	return 0;
}
