#include "netstack-shim/egress/core/address_list.h"

void address_list_add(struct address_list *list, const struct in6_addr *address)
{
	for (size_t i = 0; i < list->count; i++)
		if (IN6_ARE_ADDR_EQUAL(&list->items[i], address))
			return;
	if (list->count < MOST_ADDRESSES)
		list->items[list->count++] = *address;
}
