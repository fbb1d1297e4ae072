/*
 * As much of ptrace(2) as LeakSanitizer needs: a helper stops the threads whose memory it shares,
 * and reads their registers. The kernel never sees the guest's call.
 */
#pragma once

#include "supervisor/guest/memory.h"

/* For handlers. The second returns 0 unless `tid` has a stop to report to this task. */
long attach_serve(struct task *task, int request, pid_t tid, uint64_t address,
		  struct guest_ptr data);
long attach_wait(struct task *task, pid_t tid, struct guest_ptr status);

/* For the tracer: lets go of whatever the task, which has ended, had stopped. */
void attach_on_end(struct task *task);
