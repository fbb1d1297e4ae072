#include "trace/host_names.h"

#include <string.h>

#include "base/scoped.h"
#include "base/text.h"
#include "policy/net/address.h"

static struct file_id key_of(const struct in6_addr *address)
{
	struct file_id key;

	_Static_assert(sizeof(key) == sizeof(*address), "an address fills a key");
	memcpy(&key, address, sizeof(key));
	return key;
}

void host_names_add(struct host_names *names, const char *address, const char *name)
{
	struct in6_addr parsed;

	if (!net_address_parse(address, &parsed))
		return;

	char *copy = text_copy(name);

	free(id_map_get(&names->by_address, key_of(&parsed)));
	must_have(id_map_put(&names->by_address, key_of(&parsed), copy) < 0 ? NULL : copy);
}

const char *host_names_find(const struct host_names *names, const struct in6_addr *address)
{
	return id_map_get(&names->by_address, key_of(address));
}

void host_names_free(struct host_names *names)
{
	for (size_t i = 0; i < names->by_address.capacity; i++)
		free(names->by_address.slots[i].value);
	id_map_free(&names->by_address);
}
