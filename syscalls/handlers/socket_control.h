/* The control messages of a guest's `struct msghdr`; see cmsg(3). */
#pragma once

#include "syscalls/handlers/socket_message.h"

/* Fills in `has_rights` and `marks`, and notes each descriptor with net_note_passing(). */
int message_read_control(struct task *task, const struct guest_message *message,
			 struct net_outgoing *out);
/* Stores the control messages, their length and the message's flags. */
int message_write_control(struct task *task, const struct guest_message *message,
			  struct net_incoming *received, bool data_is_cut);
