/* What this host offers. Features are tried, because version numbers miss backports and filters. */
#pragma once

#include "base/fd.h"

/* Each returns 0, or the negative errno with which the kernel refused. */
int host_try_listener(void);
int host_try_killable_wait(void);
int host_try_sync_wake_up(void);
int host_try_ptrace(void);
int host_try_executable_memfd(void);
int host_try_inotify(struct host_fd directory);
int host_try_reflink(struct host_fd directory);
