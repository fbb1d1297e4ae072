#pragma once

#define STUB_CALLER_MARK 0x73747562

/* The sets of PTRACE_GETREGSET that become notes, with the general registers first. */
#define CORE_REGISTER_SETS NT_PRSTATUS, NT_PRFPREG, NT_ARM_TLS, NT_ARM_PAC_MASK

#ifndef __ASSEMBLER__
#include <sys/user.h>

#include "arch/aarch64/call_site.h"

enum {
	FIRST_KEPT_REGISTER = 19,
	KEPT_REGISTER_COUNT = 9, /* the loader never uses x28 */
	FRAME_REGISTER = 29,
	LINK_REGISTER = 30,
};

/* loader.S keeps this on the stack while it answers or emulates a call. */
struct stub_caller {
	uint64_t mark;
	uint64_t call;	/* the address of the call's instruction, once the stub has looked it up */
	uint64_t stack; /* the caller's stack pointer */
	uint64_t kept[KEPT_REGISTER_COUNT];
	uint64_t frame;
	uint64_t link;
};

typedef struct user_regs_struct core_registers;

static inline uint64_t core_instruction_pointer(const core_registers *registers)
{
	return registers->pc;
}

static inline uint64_t core_stack_pointer(const core_registers *registers)
{
	return registers->sp;
}

/* Shows the thread as if it waited in the kernel for that call. */
static inline void core_leave_stub(core_registers *registers, const struct stub_caller *caller)
{
	registers->pc = caller->call + SITE_CALL_BYTES;
	registers->sp = caller->stack;
	for (int i = 0; i < KEPT_REGISTER_COUNT; i++)
		registers->regs[FIRST_KEPT_REGISTER + i] = caller->kept[i];
	registers->regs[FRAME_REGISTER] = caller->frame;
	registers->regs[LINK_REGISTER] = caller->link;
}

/* The start of what the kernel saves on the stack for a signal handler: its `struct sigcontext`. */
typedef struct {
	uint64_t fault_address;
	core_registers registers;
	uint64_t padding;
	uint32_t first_record;
	uint32_t first_record_size;
} core_context;

/* Returns false if the bytes are no such context. */
static inline bool core_context_read(const core_context *context, core_registers *out)
{
	enum {
		RECORD_OF_VECTOR_REGISTERS = 0x46508001
	};

	*out = context->registers;
	return context->first_record == RECORD_OF_VECTOR_REGISTERS;
}

static inline void core_context_write(core_context *context, const core_registers *registers)
{
	context->registers = *registers;
}
#endif
