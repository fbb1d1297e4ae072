#pragma once

#define STUB_CALLER_MARK 0x73747562

/* The sets of PTRACE_GETREGSET that become notes, with the general registers first. */
#define CORE_REGISTER_SETS NT_PRSTATUS, NT_PRFPREG, NT_X86_XSTATE

#ifndef __ASSEMBLER__
#include <signal.h>
#include <stddef.h>
#include <sys/user.h>

#include "arch/x86_64/call_site.h"

/* loader.S keeps this on the stack while it answers or emulates a call. */
struct stub_caller {
	uint64_t mark;
	uint64_t call;	/* the address of the call's instruction, once the stub has looked it up */
	uint64_t stack; /* the caller's stack pointer */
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
	registers->rsp = caller->stack;
	registers->rbx = caller->rbx;
	registers->rbp = caller->rbp;
	registers->r12 = caller->r12;
	registers->r13 = caller->r13;
	registers->r14 = caller->r14;
	registers->r15 = caller->r15;
}

/* What the kernel saves on the stack for a signal handler. */
typedef struct sigcontext core_context;

/* Returns false if the bytes are no such context. */
static inline bool core_context_read(const core_context *context, core_registers *out)
{
	enum {
		USER_CODE_SEGMENT = 0x33
	};

	*out = (core_registers){.rip = context->rip, .rsp = context->rsp};
	return context->cs == USER_CODE_SEGMENT;
}

/* Copies the registers that core_leave_stub() sets. */
static inline void core_context_write(core_context *context, const core_registers *registers)
{
	context->rip = registers->rip;
	context->rsp = registers->rsp;
	context->rbx = registers->rbx;
	context->rbp = registers->rbp;
	context->r12 = registers->r12;
	context->r13 = registers->r13;
	context->r14 = registers->r14;
	context->r15 = registers->r15;
}
#endif
