/* The guest whose request is being answered. All of this goes through the supervisor. */
#pragma once

#include "protocol/emulator.h"
#include "protocol/guest_types.h"

struct caller {
	struct host_fd channel;
	pid_t pid;
	pid_t tid;
	bool has_waited; /* in this call */
	const struct credentials *credentials;
};

/* Returns the `value` of the answer. It appends the bytes to `answer`, unless that is NULL. */
int64_t caller_need(const struct caller *caller, struct emulator_frame need, const void *data,
		    size_t size, struct wire_writer *answer);
/* All of it, or -EFAULT. */
int caller_read(const struct caller *caller, void *to, struct guest_ptr from, size_t size);
int caller_write(const struct caller *caller, struct guest_ptr to, const void *from, size_t size);
/* A null pointer is no error. */
int caller_write_optional(const struct caller *caller, struct guest_ptr to, const void *from,
			  size_t size);
/* For NEED_STAT and NEED_MAPS. The caller frees the text, which is NULL if the guest has gone. */
char *caller_text(const struct caller *caller, enum emulator_kind kind);
