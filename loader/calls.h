/* The loader's own system calls. */
#pragma once

#include <signal.h>
#include <sys/stat.h>

#include "arch/loader.h"
#include "arch/syscalls.h"
#include "protocol/loader.h"

/* The mark tells the supervisor not to send this call here again. */
static inline long plain_call(long number, long first, long second, long third, long fourth)
{
	return kernel_call(number, first, second, third, fourth, 0, (long)UNTRAPPED_MARK);
}

/* A handler that jumps out must not leave a descriptor behind. Returns the former mask. */
static inline uint64_t block_signals(uint64_t mask)
{
	uint64_t former = 0;

	plain_call(SYS_rt_sigprocmask, SIG_SETMASK, (long)&mask, (long)&former, sizeof(mask));
	return former;
}

/* Asks the kernel itself which file a descriptor is. */
static inline bool stat_unseen(long fd, struct stat *out)
{
	kernel_will_fill(*out);
	return kernel_call(SYS_fstat, fd, (long)out, (long)UNTRAPPED_MARK, 0, 0, 0) == 0;
}

static inline void close_fd(long fd)
{
	plain_call(SYS_close, fd, 0, 0, 0);
}

static inline pid_t own_process(void)
{
	return (pid_t)plain_call(SYS_getpid, 0, 0, 0, 0);
}
