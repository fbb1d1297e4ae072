/*
 * Leads call sites into the stub. Each site that has been taken over jumps to a trampoline of its
 * own, which saves the registers in a frame.
 */
#pragma once

#include "arch/call_site.h"
#include "arch/core_file.h"
#include "protocol/loader.h"

/* Takes over the plan's sites in a file that has just been mapped, and whose code has not run. */
void trampolines_take_known(int fd, uint64_t address, uint64_t size, uint64_t offset,
			    int protection);

/* These three return where the thread goes on. */

/* Takes over the site at `call`. If the stub answers no such call, it closes its guesses instead.
 */
uint64_t trampoline_adopt(struct trampoline_frame *frame, uint64_t call);

/* Answers a call from the site with this index, or from Go's, if the stub can. */
uint64_t trampoline_serve(struct trampoline_frame *frame, uint64_t index,
			  volatile struct stub_caller *caller);
uint64_t trampoline_serve_go(struct trampoline_frame *frame, uint64_t unused,
			     volatile struct stub_caller *caller);
