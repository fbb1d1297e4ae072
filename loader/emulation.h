/*
 * Calls that the guest makes up from others, when the supervisor sends it here. This code has only
 * the guest's rights, so it adds nothing to what a guest can reach.
 *
 * It runs on the caller's stack, of which a Go program may have under 600 bytes left. So frames
 * stay small, and buffers are mapped.
 */
#pragma once

#include <signal.h>
#include <stdint.h>
#include <sys/syscall.h>

#include "arch/call_site.h"
#include "arch/loader.h"
#include "base/results.h"
#include "protocol/loader.h"

/* Gives the call at `call` its result. Returns where the thread goes on. */
uint64_t emulate_call(struct trampoline_frame *frame, uint64_t call);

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

/* Each takes its call's arguments, and returns its result, or RESTART_ALWAYS. */
typedef long emulation(const uint64_t arguments[6]);

emulation emulate_splice, emulate_sendfile, emulate_vmsplice;
emulation emulate_get_mempolicy, emulate_set_mempolicy, emulate_mbind;
