#pragma once

#define STUB_CALLER_MARK 0x73747562

/* The sets of PTRACE_GETREGSET that become notes, with the general registers first. */
#define CORE_REGISTER_SETS NT_PRSTATUS, NT_PRFPREG, NT_X86_XSTATE

#ifndef __ASSEMBLER__
#include <stddef.h>
#include <sys/user.h>

#include "arch/x86_64/call_site.h"

/* loader.S keeps this on the stack while the stub serves a C library's call. */
struct stub_caller {
	uint64_t mark;
	uint64_t call;	/* the address of the call's instruction */
	uint64_t frame; /* that of the `struct trampoline_frame` */
	uint64_t r15, r14, r13, r12, rbx, rbp;
};

typedef struct user_regs_struct core_registers;

static inline uint64_t core_instruction_pointer(const core_registers *registers)
{
	return registers->rip;
}

static inline uint64_t core_stack_pointer(const core_registers *registers)
{
	return registers->rsp;
}

/* Shows the thread as if it waited in the kernel for that call. */
static inline void core_leave_stub(core_registers *registers, const struct stub_caller *caller)
{
	registers->rip = caller->call + SITE_CALL_BYTES;
	registers->rsp = caller->frame + offsetof(struct trampoline_frame, callers);
	registers->rbx = caller->rbx;
	registers->rbp = caller->rbp;
	registers->r12 = caller->r12;
	registers->r13 = caller->r13;
	registers->r14 = caller->r14;
	registers->r15 = caller->r15;
}

/* `diverted` is as registers_divert() left it. The frame's arguments then lie at this address. */
static inline uint64_t core_diverted_frame(const core_registers *diverted)
{
	return diverted->rsp - offsetof(struct trampoline_frame, callers);
}

static inline bool core_frame_matches(const core_registers *diverted,
				      const struct trampoline_frame *frame)
{
	return frame->arguments[0] == diverted->rdi && frame->arguments[1] == diverted->rsi &&
	       frame->arguments[2] == diverted->rdx && diverted->orig_rax == (uint64_t)-1;
}

static inline void core_undo_diversion(core_registers *diverted)
{
	diverted->rip = diverted->rcx + SITE_CALL_BYTES;
	diverted->orig_rax = diverted->rax;
}
#endif
