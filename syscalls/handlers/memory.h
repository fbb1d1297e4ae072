/* Mapping a file of the supervisor's into a guest. */
#pragma once

#include "syscalls/handlers/handlers.h"

/* Ends a call by having the task map `file` from its start. It gets `if_taken` for -EEXIST. */
long map_for_guest(struct task *task, struct host_fd file, struct mmap_args how, int if_taken);
