/*
 * Leads call sites into the stub. Each site that has been taken over jumps to a trampoline of its
 * own, which saves the registers in a frame. Both functions return where the thread goes on.
 */
#pragma once

#include "arch/call_site.h"

/* Takes over the site whose system call instruction is at `call`. */
uint64_t trampoline_adopt(struct trampoline_frame *frame, uint64_t call);

/* Answers a call from the site with this index, if the look-up cache can. */
uint64_t trampoline_serve(struct trampoline_frame *frame, uint64_t index);
