#include "policy/net/address.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/number.h"
#include "base/scoped.h"

enum {
	ADDRESS_BITS = 128,
	IPV4_OFFSET = 12,
	IPV4_PREFIX = IPV4_OFFSET * 8,
};

#define IPV4(a, b, c, d, bits)                                                     \
	{                                                                          \
		{.s6_addr = {[10] = 0xff, 0xff, a, b, c, d}}, IPV4_PREFIX + (bits) \
	}
#define IPV6(bits, ...)                            \
	{                                          \
		{.s6_addr = {__VA_ARGS__}}, (bits) \
	}

static const struct net_range nat64 = IPV6(96, 0, 0x64, 0xff, 0x9b);
static const struct net_range six_to_four = IPV6(16, 0x20, 0x02);
static const struct net_range global_ipv6 = IPV6(3, 0x20);

static const struct {
	struct net_range range;
	const char *kind;
} special_ranges[] = {
	{IPV4(0, 0, 0, 0, 8), "reserved"}, /* Linux dials 0.0.0.0 as the host itself */
	{IPV4(10, 0, 0, 0, 8), "private"},
	{IPV4(100, 64, 0, 0, 10), "private"},
	{IPV4(127, 0, 0, 0, 8), "loopback"},
	{IPV4(168, 63, 129, 16, 32), "private"}, /* Azure's agent on the virtual machine's host */
	{IPV4(169, 254, 0, 0, 16), "link-local"},
	{IPV4(172, 16, 0, 0, 12), "private"},
	{IPV4(192, 0, 0, 0, 24), "reserved"},
	{IPV4(192, 168, 0, 0, 16), "private"},
	{IPV4(198, 18, 0, 0, 15), "reserved"},
	{IPV4(224, 0, 0, 0, 4), "multicast"},
	{IPV4(240, 0, 0, 0, 4), "reserved"},
	{IPV6(128, [15] = 1), "loopback"},
	{IPV6(32, 0x20, 0x01), "reserved"}, /* Teredo, which can wrap any IPv4 address */
	{IPV6(7, 0xfc), "private"},
	{IPV6(10, 0xfe, 0x80), "link-local"},
	{IPV6(8, 0xff), "multicast"},
};

static struct in6_addr of_ipv4_bytes(const void *bytes)
{
	struct in6_addr address = {.s6_addr = {[10] = 0xff, 0xff}};

	memcpy(address.s6_addr + IPV4_OFFSET, bytes, sizeof(struct in_addr));
	return address;
}

struct in6_addr net_address_of_ipv4(uint32_t in_host_order)
{
	const uint32_t bytes = htonl(in_host_order);

	return of_ipv4_bytes(&bytes);
}

bool net_address_is_ipv4(const struct in6_addr *address)
{
	return IN6_IS_ADDR_V4MAPPED(address);
}

bool net_address_is_loopback(const struct in6_addr *address)
{
	return net_address_is_ipv4(address) ? address->s6_addr[IPV4_OFFSET] == IN_LOOPBACKNET
					    : IN6_IS_ADDR_LOOPBACK(address);
}

bool net_address_parse(const char *text, struct in6_addr *out)
{
	const size_t length = strlen(text);
	struct net_address_text bare = {0};
	struct in_addr ipv4;

	if (inet_pton(AF_INET, text, &ipv4) == 1) {
		*out = of_ipv4_bytes(&ipv4);
		return true;
	}
	if (text[0] == '[' && text[length - 1] == ']' && length < sizeof(bare.text))
		text = memcpy(bare.text, text + 1, length - 2);
	return inet_pton(AF_INET6, text, out) == 1;
}

struct net_address_text net_address_format(const struct in6_addr *address, uint16_t port)
{
	const bool ipv4 = net_address_is_ipv4(address);
	char bare[INET6_ADDRSTRLEN] = "";
	struct net_address_text result;

	inet_ntop(ipv4 ? AF_INET : AF_INET6, address->s6_addr + (ipv4 ? IPV4_OFFSET : 0), bare,
		  sizeof(bare));
	if (port == 0)
		snprintf(result.text, sizeof(result.text), "%s", bare);
	else
		snprintf(result.text, sizeof(result.text), ipv4 ? "%s:%u" : "[%s]:%u", bare, port);
	return result;
}

static struct in6_addr prefix_of(struct in6_addr address, unsigned length)
{
	for (unsigned i = length / 8; i < sizeof(address.s6_addr); i++)
		address.s6_addr[i] &= i == length / 8 ? (uint8_t)(0xff00 >> length % 8) : 0;
	return address;
}

static bool has_prefix(const struct in6_addr *address, const struct net_range *range)
{
	const struct in6_addr prefix = prefix_of(*address, range->length);

	return IN6_ARE_ADDR_EQUAL(&prefix, &range->base);
}

int net_range_parse(const char *text, struct net_range *out)
{
	const char *slash = strchrnul(text, '/');
	struct net_address_text base = {0};
	struct net_range range = {.length = ADDRESS_BITS};

	if ((size_t)(slash - text) >= sizeof(base.text))
		return -EINVAL;
	memcpy(base.text, text, (size_t)(slash - text));
	if (!net_address_parse(base.text, &range.base))
		return -EINVAL;
	if (*slash) {
		const int implied = strchr(base.text, ':') ? 0 : IPV4_PREFIX;
		const int stated = parse_index(slash + 1);

		if (stated < 0 || stated > ADDRESS_BITS - implied)
			return -EINVAL;
		range.length = (unsigned)(implied + stated);
	}
	if (!has_prefix(&range.base, &range))
		return -EDOM;
	*out = range;
	return 0;
}

bool net_range_holds(const struct net_range *range, const struct in6_addr *address)
{
	return net_address_is_ipv4(&range->base) == net_address_is_ipv4(address) &&
	       has_prefix(address, range);
}

struct in6_addr net_address_unwrap(const struct in6_addr *address)
{
	if (net_range_holds(&nat64, address))
		return of_ipv4_bytes(address->s6_addr + nat64.length / 8);
	if (net_range_holds(&six_to_four, address))
		return of_ipv4_bytes(address->s6_addr + six_to_four.length / 8);
	return *address;
}

struct net_special net_address_special(const struct in6_addr *address)
{
	const struct in6_addr inner = net_address_unwrap(address);
	const bool wrapped = !IN6_ARE_ADDR_EQUAL(&inner, address);

	for (size_t i = 0; i < ARRAY_LENGTH(special_ranges); i++) {
		const struct net_range *range = &special_ranges[i].range;

		if (net_range_holds(range, &inner))
			return (struct net_special){special_ranges[i].kind,
						    wrapped ? ADDRESS_BITS : range->length};
	}
	if (!net_address_is_ipv4(&inner) && !net_range_holds(&global_ipv6, &inner))
		return (struct net_special){"reserved", ADDRESS_BITS};
	return (struct net_special){NULL, 0};
}
