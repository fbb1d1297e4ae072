/*
 * Naming a thread through /proc/PID/comm, as pthread_setname_np(3) does for another thread. The
 * supervisor may not write to the host's /proc, so the writer gets a memfd. /proc shows what was
 * written there until the thread names itself.
 */
#pragma once

#include "supervisor/guest/task.h"

int thread_name_open(pid_t tid, struct host_fd *out);

/* Returns false if the kernel's name stands. */
bool thread_name_get(pid_t tid, char out[VFS_TASK_NAME_BYTES]);
