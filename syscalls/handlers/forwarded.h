/* The calls that cordon-emulator answers, such as those on System V objects. It asks here for what
 * concerns guests. */
#pragma once

#include "protocol/emulator.h"
#include "syscalls/handlers/handlers.h"

/* `arguments` is the call's struct, or as much of it as there is. */
long forward_call(struct task *task, long number, const void *arguments, size_t size);
/* The `serve` of a `struct emulator_question`. */
int64_t forwarded_meet_need(void *task, struct emulator_frame need, const void *data,
			    struct wire_writer *out);

/* NEED_SEGMENT and NEED_ATTACHMENTS. */
int ipc_set_segment(uint64_t id, uint64_t size);
void ipc_list_attachments(struct wire_writer *out);
/* NEED_THREADS and NEED_SCHEDULING. */
void scheduling_list_threads(struct wire_writer *out);
long scheduling_call(pid_t tid, long number, struct scheduling_data *data);
