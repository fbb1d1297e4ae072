/* Which kinds of socket guests can have, and what Linux says of the others. */
#pragma once

#include "protocol/sockets.h"

/* Refuses what guests cannot have, and gives the rest as getsockopt(2) would report it. */
int socket_kind_normalize(struct net_kind *kind);
