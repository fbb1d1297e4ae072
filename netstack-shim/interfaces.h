/* Which of the sandbox's interfaces an address belongs to. */
#pragma once

#include "netstack-shim/address.h"
#include "protocol/interfaces.h"

bool host_is_loopback(struct in6_addr host);
/* Whether it is one of the sandbox's own addresses. */
bool host_is_own(struct in6_addr host);
/* The address that traffic to `host` comes from. The wildcard counts as the loopback. */
struct in6_addr interface_source(struct in6_addr host);
