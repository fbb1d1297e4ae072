/* The ioctls that read about network interfaces; see netdevice(7). */
#pragma once

#include "base/wire.h"
#include "protocol/interfaces.h"

/* Goes by `index`, or if that is 0 by `name`, which has `size` bytes. Returns NULL for none. */
const struct interface *interface_find(int index, const char *name, size_t size);
int interface_ioctl(unsigned request, const void *data, size_t size, struct wire_writer *out);
