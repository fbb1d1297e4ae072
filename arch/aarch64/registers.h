#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <sys/user.h>

#include "arch/aarch64/call_site.h"

enum {
	SYSCALL_INSTRUCTION_BYTES = 4,
	NUMBER_REGISTER = 8,
	SLEEP_CALL = SYS_ppoll,
};

/*
 * x0 holds first a call's first argument and then its result, and the kernel rewinds a call before
 * the tracer sees that it was interrupted. This has the two apart and the call not yet rewound.
 * tracee.h turns it into the real registers and back.
 */
struct registers {
	struct user_regs_struct raw; /* x0 is the argument */
	long number;		     /* negative outside a call */
	long result;
	bool is_about_to_call; /* so x0 is to get the argument, and not the result */
};

/* The number is negative if the task was not stopped in a call. */
static inline struct call_site registers_call(const struct registers *registers)
{
	const unsigned long long *x = registers->raw.regs;

	return (struct call_site){registers->number,
				  {x[0], x[1], x[2], x[3], x[4], x[5]},
				  registers->raw.pc,
				  registers->raw.sp};
}

static inline void registers_set_call(struct registers *registers, const struct call_site *call)
{
	for (int i = 0; i < 6; i++)
		registers->raw.regs[i] = call->arguments[i];
	if (call->number != registers->number)
		registers->raw.regs[NUMBER_REGISTER] = (uint64_t)call->number;
	registers->number = call->number;
	registers->raw.pc = call->next;
}

static inline long registers_result(const struct registers *registers)
{
	return registers->result;
}

static inline void registers_set_result(struct registers *registers, long result)
{
	registers->result = result;
}

/* A task that is about to make a call looks like one whose call was interrupted. */
static inline bool registers_precede_call(const struct registers *registers,
					  const struct call_site *call)
{
	(void)registers;
	(void)call;
	return false;
}

/* Turns the call that the task is stopped in into one that sleeps until it is interrupted. */
static inline void registers_set_sleep(struct registers *registers, bool may_pause)
{
	(void)may_pause;
	registers_set_call(registers,
			   &(struct call_site){.number = SYS_ppoll, .next = registers->raw.pc});
}

/* Whether a guest may read this set of another's registers with PTRACE_GETREGSET. */
static inline bool register_set_is_readable(uint64_t set)
{
	return set == NT_PRSTATUS || set == NT_PRFPREG || set == NT_ARM_TLS;
}

/* Whether this request of ptrace(2) reads the general registers. There is no such one here. */
static inline bool request_reads_registers(uint64_t request)
{
	(void)request;
	return false;
}

static inline void registers_leave_call(struct registers *registers, uint64_t address)
{
	registers->raw.pc = address;
	registers->number = -1;
	registers->result = 0;
	registers->is_about_to_call = true;
}

/* Outside any call: makes the task run this one next. `next` is where a syscall instruction is. */
static inline void registers_prepare_call(struct registers *registers, const struct call_site *call)
{
	registers_set_call(registers, call);
	registers_leave_call(registers, call->next);
}

static inline void registers_jump(struct registers *registers, uint64_t address)
{
	registers->raw.pc = address;
}

/* At or after a call: runs `code` in its place, with the call's number and address both in x8. */
static inline void registers_divert(struct registers *registers, uint64_t code)
{
	registers->raw.regs[NUMBER_REGISTER] = (uint64_t)registers->number << CALL_ADDRESS_BITS |
					       (registers->raw.pc - SYSCALL_INSTRUCTION_BYTES);
	registers_leave_call(registers, code);
}

/* At a seccomp stop: returns `result` in place of making the call. */
static inline void registers_skip_call(struct registers *registers, long result)
{
	registers->number = -1;
	registers->result = result;
}

/*
 * At a seccomp stop: has the filter judge the call as it now is. Older kernels would show the
 * filter the first argument that the call began with, so the task makes the call anew.
 */
static inline void registers_resubmit_call(struct registers *registers,
					   const struct call_site *call)
{
	registers_set_call(registers, call);
	registers_leave_call(registers, call->next - SYSCALL_INSTRUCTION_BYTES);
}

/* Where `size` bytes can be written without harm. Go keeps a word just below the stack. */
static inline uint64_t spare_stack(const struct call_site *call, size_t size)
{
	return call->stack - 16 - size;
}

/* In the order of libunwind's numbers. The last is the instruction pointer. */
enum {
	DWARF_STACK_POINTER = 31,
	DWARF_REGISTER_COUNT = 33,
};

struct dwarf_registers {
	uint64_t values[DWARF_REGISTER_COUNT];
};

static inline struct dwarf_registers registers_for_dwarf(const struct registers *registers)
{
	struct dwarf_registers out = {
		{[DWARF_STACK_POINTER] = registers->raw.sp, registers->raw.pc}};

	for (int i = 0; i < DWARF_STACK_POINTER; i++)
		out.values[i] = registers->raw.regs[i];
	return out;
}
