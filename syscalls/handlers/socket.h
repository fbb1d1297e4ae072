/* What the socket calls share. */
#pragma once

#include "netstack-shim/net.h"
#include "syscalls/handlers/handlers.h"

struct net_caller net_caller_of(struct task *task);

int read_address(struct task *task, struct guest_ptr from, int length, struct net_address *out);
/* As Linux does: cut to the room that `length` points to, where the whole length is then stored. */
int write_address(struct task *task, const struct net_address *address, struct guest_ptr to,
		  struct guest_ptr length);
