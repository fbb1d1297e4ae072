#include "netstack-shim/address.h"

#include <errno.h>
#include <string.h>

enum {
	PATH_START = offsetof(struct sockaddr_un, sun_path),
	SHORTEST_V6 = offsetof(struct sockaddr_in6, sin6_scope_id),
};

struct in6_addr host_from_v4(in_addr_t v4)
{
	return (struct in6_addr){.s6_addr32 = {0, 0, htonl(0xffff), htonl(v4)}};
}

in_addr_t host_to_v4(struct in6_addr host)
{
	return ntohl(host.s6_addr32[3]);
}

bool host_is_v4(struct in6_addr host)
{
	return IN6_IS_ADDR_V4MAPPED(&host);
}

bool host_is_wildcard(struct in6_addr host)
{
	return host_is_v4(host) ? host_to_v4(host) == INADDR_ANY : IN6_IS_ADDR_UNSPECIFIED(&host);
}

bool host_equal(struct in6_addr left, struct in6_addr right)
{
	return IN6_ARE_ADDR_EQUAL(&left, &right);
}

bool endpoint_equal(struct net_endpoint left, struct net_endpoint right)
{
	return left.port == right.port && host_equal(left.address, right.address);
}

struct net_address address_unnamed(int family)
{
	const socklen_t length = family == AF_INET	? sizeof(struct sockaddr_in)
				 : family == AF_INET6	? sizeof(struct sockaddr_in6)
				 : family == AF_NETLINK ? sizeof(struct sockaddr_nl)
							: sizeof(sa_family_t);
	struct net_address address = {length, .bytes = {0}};

	address.family = (sa_family_t)family;
	return address;
}

struct net_address address_from(int family, struct net_endpoint endpoint)
{
	struct net_address address = address_unnamed(family);

	if (family == AF_INET) {
		address.v4.sin_addr.s_addr = htonl(host_to_v4(endpoint.address));
		address.v4.sin_port = htons(endpoint.port);
	} else {
		address.v6.sin6_addr = endpoint.address;
		address.v6.sin6_port = htons(endpoint.port);
	}
	return address;
}

struct net_endpoint address_endpoint(const struct net_address *address)
{
	if (address->family == AF_INET)
		return (struct net_endpoint){host_from_v4(ntohl(address->v4.sin_addr.s_addr)),
					     ntohs(address->v4.sin_port)};
	return (struct net_endpoint){address->v6.sin6_addr, ntohs(address->v6.sin6_port)};
}

int address_parse(int family, const struct net_address *address, struct net_endpoint *out)
{
	if (address->length < (family == AF_INET ? sizeof(address->v4) : SHORTEST_V6))
		return -EINVAL;
	if (address->family != family)
		return -EAFNOSUPPORT;
	*out = address_endpoint(address);
	return 0;
}

int address_parse_local(const struct net_address *address, struct net_address *out)
{
	if (address->length <= PATH_START || address->length > sizeof(address->local) ||
	    address->family != AF_UNIX)
		return -EINVAL;

	const char *path = address_path(address);

	*out = address_unnamed(AF_UNIX);
	memcpy(out->bytes, address->bytes, path ? PATH_START + strlen(path) : address->length);
	out->length = path ? (socklen_t)(PATH_START + strlen(path) + 1) : address->length;
	return 0;
}

/* A path that fills sun_path has its NUL just past it. */
const char *address_path(const struct net_address *address)
{
	return address->bytes[PATH_START] ? address->bytes + PATH_START : NULL;
}
