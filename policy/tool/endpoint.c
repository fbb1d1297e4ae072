#include "policy/tool/endpoint.h"

#include <string.h>

#include "base/number.h"
#include "base/scoped.h"

static bool parse_host(const char *text, struct endpoint *out)
{
	if (net_address_parse(text, &out->address))
		return true;
	if (!net_name_parse(text, strlen(text), &out->name))
		return false;
	out->has_name = !net_name_is_localhost(&out->name);
	out->address = net_address_of_ipv4(INADDR_LOOPBACK);
	return true;
}

bool endpoint_parse(const char *text, struct endpoint *out)
{
	scoped_free char *host = text_copy(text);
	char *colon = strrchr(host, ':');

	*out = (struct endpoint){.port = 443};
	if (parse_host(host, out))
		return true;

	const int port = colon ? parse_index(colon + 1) : -1;

	if (port <= 0 || port > UINT16_MAX)
		return false;
	*colon = '\0';
	out->port = (uint16_t)port;
	return parse_host(host, out);
}

struct net_destination endpoint_destination(const struct endpoint *endpoint)
{
	if (endpoint->has_name)
		return (struct net_destination){.name = &endpoint->name, .port = endpoint->port};
	return (struct net_destination){.address = &endpoint->address, .port = endpoint->port};
}
