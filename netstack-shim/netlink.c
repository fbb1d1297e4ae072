#include "netstack-shim/netlink.h"

#include <linux/rtnetlink.h>

#include "netstack-shim/interfaces.h"
#include "netstack-shim/receive_queue.h"

struct reply {
	struct wire_writer bytes;
	const struct nlmsghdr *request;
	uint32_t port;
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

static bool is_dump(const struct nlmsghdr *request)
{
	return request->nlmsg_flags & NLM_F_DUMP;
}

/* Every body is a whole number of words long. */
static void put(struct reply *reply, uint16_t type, const void *body, size_t size)
{
	bool multiple = type != NLMSG_ERROR && is_dump(reply->request);
	const struct nlmsghdr header = {NLMSG_LENGTH(size), type, multiple ? NLM_F_MULTI : 0,
					reply->request->nlmsg_seq, reply->port};

	wire_put_raw(&reply->bytes, &header, sizeof(header));
	wire_put_raw(&reply->bytes, body, size);
}

/* An `index` of 0 means every interface. Routes, neighbours and all else have empty lists. */
static void put_list(struct reply *reply, uint8_t family, int index)
{
	const uint16_t type = reply->request->nlmsg_type;
	const bool any_family = type != RTM_GETADDR || (family != AF_INET && family != AF_INET6);

	for (const struct fixed_answer *each = netlink_answers; each->size; each++) {
		if (each->question == type && (any_family || each->family == family) &&
		    (!index || each->index == index))
			put(reply, type == RTM_GETADDR ? RTM_NEWADDR : RTM_NEWLINK, each->bytes,
			    each->size);
	}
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
		put_list(reply, 0, found->index);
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
		put_list(&reply, NLMSG_PAYLOAD(request, 0) ? *(uint8_t *)NLMSG_DATA(request) : 0,
			 0);
	else if (request->nlmsg_type == RTM_GETLINK)
		verdict.error = put_one_link(&reply);
	post(socket, &reply);
	if (lists)
		put(&reply, NLMSG_DONE, &(int){0}, sizeof(int));
	else if (verdict.error || (request->nlmsg_flags & NLM_F_ACK))
		put(&reply, NLMSG_ERROR, &verdict, sizeof(verdict));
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
