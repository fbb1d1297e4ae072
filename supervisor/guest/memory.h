/* A guest's memory and descriptor table. Its page protections are honoured. */
#pragma once

#include "protocol/guest_types.h"
#include "supervisor/guest/task.h"

/* All of it, or -EFAULT. */
int guest_read(struct task *task, void *to, struct guest_ptr from, size_t size);
int guest_write(struct task *task, struct guest_ptr to, const void *from, size_t size);
/* A null pointer reads as zeros, and takes no write. */
int guest_read_optional(struct task *task, void *to, struct guest_ptr from, size_t size);
int guest_write_optional(struct task *task, struct guest_ptr to, const void *from, size_t size);

/* Returns the length, or -ENAMETOOLONG. */
int guest_copy_string(struct task *task, struct guest_ptr from, char *to, size_t size);
int guest_copy_path(struct task *task, struct guest_ptr from, struct guest_path *out);

/* -EMFILE unless the task could take `count` more descriptors. */
int guest_check_room(struct task *task, int count);

/* As guest_read(). The caller bounds `size`. After a failure nothing has been appended. */
int guest_append(struct task *task, struct wire_writer *to, struct guest_ptr from, size_t size);
