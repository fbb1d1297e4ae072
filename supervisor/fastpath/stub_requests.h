/* Answers what the stub asks for. Under --no-cache it gets nothing. */
#pragma once

#include "supervisor/guest/memory.h"
#include <linux/seccomp.h>

/* While the loader's request is served. */
void stub_requests_plan(struct task *task, struct stub_plan *plan);

/* For a worker, at the start of every call. */
void stub_requests_note_call(struct task *task, const struct seccomp_data *call);
bool stub_requests_has_channel(const struct task *task);
/* As guest_return_fd(), but through the call's channel if it names one. */
long stub_requests_return_fd(struct task *task, struct host_fd *fd, bool close_on_exec);

/* The VFS's hook `drop_held`. */
void stub_requests_drop_held(pid_t tid, int *numbers, size_t *count);

/* Serves the requests for the cache, a channel, opening ahead and a lease. */
long stub_requests_serve(struct task *task, int request, uint64_t argument);
