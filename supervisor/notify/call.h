/* The workers, which receive seccomp notifications and answer them. None ever waits for a guest. */
#pragma once

#include <linux/seccomp.h>
#include <sys/ioctl.h>

#include "supervisor/runtime/context.h"

#ifndef SECCOMP_IOCTL_NOTIF_SET_FLAGS
#define SECCOMP_IOCTL_NOTIF_SET_FLAGS SECCOMP_IOW(4, __u64)
#define SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP 1UL
#endif

/* Every signal must be blocked: an interrupted ADDFD would leave the guest with a wrong result. */
int notify_start_workers(struct sandbox *sandbox);

/* Has another worker take the calling one's place. */
void notify_going_slow(struct sandbox *sandbox);

void notify_answer(struct sandbox *sandbox, uint64_t notification, long result);

/* Gives the caller a copy of `fd`, as `number` unless that is -1. Returns the number. */
int notify_add_fd(struct sandbox *sandbox, uint64_t notification, struct host_fd fd, int number,
		  bool close_on_exec);
