/* A guest's `struct msghdr`, with the buffers and control messages that it points to. */
#pragma once

#include <sys/uio.h>

#include "syscalls/handlers/socket.h"

/* The pointers in `header` and `pieces` are the guest's. */
struct guest_message {
	struct guest_ptr at;	      /* of the header; null for a call that has none */
	struct guest_ptr name_length; /* where the length of a received name goes */
	struct msghdr header;
	bool has_pieces; /* `pieces` and `size` have been filled in */
	struct iovec pieces[UIO_MAXIOV];
	size_t size; /* of all the pieces */
};

#define MESSAGE_FIELD(message, field) \
	((struct guest_ptr){(message)->at.addr + offsetof(struct msghdr, field)})

static inline struct guest_ptr guest_ptr_of(const void *theirs)
{
	return (struct guest_ptr){(uint64_t)theirs};
}

int message_read_header(struct task *task, struct guest_ptr at, struct guest_message *out);
/* Does nothing if they have been read already. */
int message_read_pieces(struct task *task, struct guest_message *message);
/* The message of a call with one plain buffer. */
void message_of_buffer(struct guest_ptr buffer, size_t size, struct guest_message *out);

/* Copies `size` bytes of ours out of the pieces, or into them if `to_guest`. */
int message_copy(struct task *task, const struct guest_message *message, void *ours, size_t size,
		 bool to_guest);
