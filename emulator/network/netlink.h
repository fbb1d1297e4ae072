/* Answers a guest's netlink requests; see netlink(7). Nothing can be changed. */
#pragma once

#include "base/wire.h"
#include "protocol/emulator.h"

void netlink_reply(struct emulator_frame request, const void *data, struct wire_writer *out);
