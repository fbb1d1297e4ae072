#include "emulator/network/netlink.h"

#include <linux/rtnetlink.h>

#include "base/scoped.h"
#include "emulator/network/interface_ioctls.h"
#include "emulator/network/rtnetlink.h"

enum {
	MOST_REQUESTS = 256 /* in one datagram. The guest's socket has room for no more replies */
};

static const uint8_t families[] = {AF_INET, AF_INET6};

struct reply {
	const struct nlmsghdr *request;
	uint32_t port;
	struct wire_writer body;
	struct wire_writer datagram;
};

static bool is_dump(const struct nlmsghdr *request)
{
	return request->nlmsg_flags & NLM_F_DUMP;
}

/* Makes a message of the body, which is a whole number of words long. */
static void end_message(struct reply *reply, uint16_t type)
{
	const bool is_one_of_many = type != NLMSG_ERROR && is_dump(reply->request);
	const struct nlmsghdr header = {NLMSG_LENGTH(reply->body.size), type,
					is_one_of_many ? NLM_F_MULTI : 0, reply->request->nlmsg_seq,
					reply->port};

	wire_put_raw(&reply->datagram, &header, sizeof(header));
	wire_put_raw(&reply->datagram, reply->body.data, reply->body.size);
	reply->body.size = 0;
}

static void end_datagram(struct reply *reply, struct wire_writer *out)
{
	if (reply->datagram.size > 0)
		wire_put_bytes(out, reply->datagram.data, reply->datagram.size);
	out->failed |= reply->body.failed || reply->datagram.failed;
	reply->datagram.size = 0;
}

static void list_family(struct reply *reply, uint8_t family)
{
	if (reply->request->nlmsg_type == RTM_GETROUTE) {
		rtnetlink_put_route(family, NULL, &reply->body);
		end_message(reply, RTM_NEWROUTE);
	}
	for (size_t i = 0; reply->request->nlmsg_type == RTM_GETADDR && i < INTERFACE_COUNT; i++) {
		rtnetlink_put_address(&interfaces[i], family, &reply->body);
		end_message(reply, RTM_NEWADDR);
	}
}

/* Neighbours, rules and all else have empty lists. */
static void list(struct reply *reply)
{
	const uint8_t wanted =
		NLMSG_PAYLOAD(reply->request, 0) ? *(uint8_t *)NLMSG_DATA(reply->request) : 0;

	for (size_t i = 0; reply->request->nlmsg_type == RTM_GETLINK && i < INTERFACE_COUNT; i++) {
		rtnetlink_put_link(&interfaces[i], &reply->body);
		end_message(reply, RTM_NEWLINK);
	}
	for (size_t i = 0; i < ARRAY_LENGTH(families); i++) {
		if (wanted == families[i] || (wanted != AF_INET && wanted != AF_INET6))
			list_family(reply, families[i]);
	}
}

/* Among those that follow a header of `skipped` bytes, which the request must have. Or NULL. */
static const struct rtattr *find_attribute(const struct nlmsghdr *request, size_t skipped, int type)
{
	const struct rtattr *each = (const void *)((const char *)NLMSG_DATA(request) + skipped);

	for (int left = (int)NLMSG_PAYLOAD(request, skipped); RTA_OK(each, left);
	     each = RTA_NEXT(each, left)) {
		if (each->rta_type == type)
			return each;
	}
	return NULL;
}

static int get_link(struct reply *reply)
{
	const struct ifinfomsg *wanted = NLMSG_DATA(reply->request);

	if (reply->request->nlmsg_len < NLMSG_SPACE(sizeof(*wanted)))
		return -EINVAL;

	const struct rtattr *name = find_attribute(reply->request, sizeof(*wanted), IFLA_IFNAME);
	const struct interface *found = interface_find(
		wanted->ifi_index, name ? RTA_DATA(name) : "", name ? RTA_PAYLOAD(name) : 0);

	if (!found)
		return -ENODEV;
	rtnetlink_put_link(found, &reply->body);
	end_message(reply, RTM_NEWLINK);
	return 0;
}

static int get_route(struct reply *reply)
{
	const struct rtmsg *wanted = NLMSG_DATA(reply->request);

	if (reply->request->nlmsg_len < NLMSG_SPACE(sizeof(*wanted)))
		return -EINVAL;
	if (wanted->rtm_family != AF_INET && wanted->rtm_family != AF_INET6)
		return -EOPNOTSUPP;

	const struct rtattr *to = find_attribute(reply->request, sizeof(*wanted), RTA_DST);

	if (!to || RTA_PAYLOAD(to) != (wanted->rtm_family == AF_INET ? sizeof(struct in_addr)
								     : sizeof(struct in6_addr)))
		return -EINVAL;
	rtnetlink_put_route(wanted->rtm_family, RTA_DATA(to), &reply->body);
	end_message(reply, RTM_NEWROUTE);
	return 0;
}

/* Returns an errno for the guest, 0, or 1 after a list. */
static int serve_route_request(struct reply *reply)
{
	const uint16_t type = reply->request->nlmsg_type;

	/* The types come in fours: new, delete, get and set. */
	if (type < RTM_BASE || type % 4 != RTM_GETLINK % 4)
		return -EPERM;
	if (is_dump(reply->request)) {
		list(reply);
		return 1;
	}
	if (type == RTM_GETLINK)
		return get_link(reply);
	return type == RTM_GETROUTE ? get_route(reply) : -EOPNOTSUPP;
}

static void reply_to(const struct nlmsghdr *message, struct emulator_frame request,
		     struct wire_writer *out)
{
	struct reply reply = {.request = message, .port = (uint32_t)request.place};
	/* As on a kernel built without socket diagnostics. ss(8) then reads /proc/net. */
	const int result = request.value == NETLINK_ROUTE ? serve_route_request(&reply) : -ENOENT;

	end_datagram(&reply, out);
	if (result > 0) {
		wire_put_u32(&reply.body, 0);
		end_message(&reply, NLMSG_DONE);
	} else if (result < 0 || (message->nlmsg_flags & NLM_F_ACK)) {
		wire_put_raw(&reply.body, &(struct nlmsgerr){result, *message},
			     sizeof(struct nlmsgerr));
		end_message(&reply, NLMSG_ERROR);
	}
	end_datagram(&reply, out);
	wire_writer_free(&reply.body);
	wire_writer_free(&reply.datagram);
}

void netlink_reply(struct emulator_frame request, const void *data, struct wire_writer *out)
{
	/* It is signed, because the padding of the last request may be missing. */
	int64_t left = request.size;
	const struct nlmsghdr *each = data;

	for (int i = 0; i < MOST_REQUESTS && NLMSG_OK(each, left);
	     i++, each = NLMSG_NEXT(each, left)) {
		if (each->nlmsg_flags & NLM_F_REQUEST)
			reply_to(each, request, out);
	}
}
