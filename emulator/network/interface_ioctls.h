/* The ioctls that read about network interfaces; see netdevice(7). */
#pragma once

#include "base/wire.h"
#include "emulator/caller/caller.h"
#include "protocol/interfaces.h"
#include "syscalls/table/argument_structs.h"

struct ifreq;

/* Goes by `index`, or if that is 0 by `name`, which has `size` bytes. Returns NULL for none. */
const struct interface *interface_find(int index, const char *name, size_t size);
/* Fills in the field that the request asks for. */
int interface_answer(unsigned request, struct ifreq *question);
long serve_ioctl(const struct caller *caller, const struct ioctl_args *args);
