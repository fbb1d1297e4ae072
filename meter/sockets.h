/* What the kernel holds for Unix sockets, as sock_diag(7) tells it. Guests have no other kind. */
#pragma once

#include "base/id_map.h"

/* Before the meter is confined. */
void sockets_prepare(void);

/* Of the sockets that have these inode numbers, and of what their peers have sent them. */
uint64_t sockets_measure(const struct id_map *inodes);
