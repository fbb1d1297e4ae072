/* The bodies of the messages that describe links, addresses and routes; see rtnetlink(7). */
#pragma once

#include "base/wire.h"
#include "protocol/interfaces.h"

void rtnetlink_put_link(const struct interface *interface, struct wire_writer *body);
void rtnetlink_put_address(const struct interface *interface, uint8_t family,
			   struct wire_writer *body);
/* To `destination`, an address of that family; or the default route, if it is NULL. */
void rtnetlink_put_route(uint8_t family, const void *destination, struct wire_writer *body);
