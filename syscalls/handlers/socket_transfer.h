/* Sending and receiving one message, whichever call it came with. */
#pragma once

#include "syscalls/handlers/socket_message.h"

/* Each returns the call's result. A send may also give NET_DROP_ADDRESS. */
long message_send(struct task *task, struct guest_fd fd, struct guest_message *message,
		  unsigned flags);
long message_receive(struct task *task, struct guest_fd fd, struct guest_message *message,
		     unsigned flags);
