#include "netstack-shim/groups.h"

#include "netstack-shim/bindings.h"
#include "netstack-shim/options.h"

enum {
	GROUP_LIMIT = 20 /* for one socket, as in Linux. Past it: ENOBUFS */
};

static struct in6_addr *find_group(struct socket *socket, struct in6_addr group)
{
	vector_for_each(each, &socket->datagrams.groups) {
		if (host_equal(*each, group))
			return each;
	}
	return NULL;
}

/* Programs join once for each interface. All of them lead to the same place here. */
int groups_set_option(struct socket *socket, const struct net_option *option)
{
	const bool is_v4 = option->level == SOL_IP;
	const bool joins = option->name == (is_v4 ? IP_ADD_MEMBERSHIP : IPV6_JOIN_GROUP);
	const struct in6_addr group = is_v4 ? host_from_v4(ntohl(*(const in_addr_t *)option->value))
					    : *(const struct in6_addr *)option->value;

	if ((!is_v4 && option->level != SOL_IPV6) ||
	    (!joins && option->name != (is_v4 ? IP_DROP_MEMBERSHIP : IPV6_LEAVE_GROUP)))
		return -ENOPROTOOPT;
	if (option->size < (is_v4 ? sizeof(struct ip_mreq) : sizeof(struct ipv6_mreq)) ||
	    !host_is_group(group))
		return -EINVAL;
	if (joins)
		return socket->datagrams.groups.count < GROUP_LIMIT &&
				       vector_push(&socket->datagrams.groups, group)
			       ? 0
			       : -ENOBUFS;

	struct in6_addr *found = find_group(socket, group);

	if (found)
		vector_remove(&socket->datagrams.groups, found);
	return found ? 0 : -EADDRNOTAVAIL;
}

int groups_deliver(const struct socket *sender, struct net_endpoint from, struct net_endpoint to,
		   struct datagram *datagram)
{
	const bool is_broadcast = host_equal(to.address, host_from_v4(INADDR_BROADCAST));

	if (is_broadcast && !sender->options[OPTION_BROADCAST])
		return -EACCES;
	for (struct socket *each = NULL; (each = bindings_next_receiver(each, from, to));) {
		datagram->from = address_from(each->kind.family, from);
		if (is_broadcast || find_group(each, to.address))
			receive_queue_put(each, datagram);
	}
	return 0;
}
