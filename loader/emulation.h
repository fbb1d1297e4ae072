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
#include "loader/calls.h"
#include "protocol/loader.h"

/* Gives the call at `call` its result. Returns where the thread goes on. */
uint64_t emulate_call(struct trampoline_frame *frame, uint64_t call);

/* Each takes its call's arguments, and returns its result, or RESTART_ALWAYS. */
typedef long emulation(const uint64_t arguments[6]);

emulation emulate_splice, emulate_sendfile, emulate_vmsplice;
emulation emulate_get_mempolicy, emulate_set_mempolicy, emulate_mbind;

/* The same, for any call that --syscalls sends here. */
long substitute_call(long number, const long *raw);

/* For a call that has moved `done` bytes, and was then woken for nothing. Returns the total. */
long finish_transfer(long number, const uint64_t arguments[6], uint64_t done);
