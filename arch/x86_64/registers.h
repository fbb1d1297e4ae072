#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>

enum {
	SYSCALL_INSTRUCTION_BYTES = 2,
	SLEEP_CALL = SYS_pause,
};

struct registers {
	struct user_regs_struct raw;
};

/* The number is negative if the task was not stopped in a call. */
static inline struct call_site registers_call(const struct registers *registers)
{
	const struct user_regs_struct *raw = &registers->raw;

	return (struct call_site){(int)raw->orig_rax,
				  {raw->rdi, raw->rsi, raw->rdx, raw->r10, raw->r8, raw->r9},
				  raw->rip,
				  raw->rsp};
}

static inline void registers_set_call(struct registers *registers, const struct call_site *call)
{
	struct user_regs_struct *raw = &registers->raw;

	raw->orig_rax = (uint64_t)call->number;
	raw->rdi = call->arguments[0];
	raw->rsi = call->arguments[1];
	raw->rdx = call->arguments[2];
	raw->r10 = call->arguments[3];
	raw->r8 = call->arguments[4];
	raw->r9 = call->arguments[5];
	raw->rip = call->next;
}

/* Just before the syscall instruction, this register holds the number of the call. */
static inline long registers_result(const struct registers *registers)
{
	return (long)registers->raw.rax;
}

static inline void registers_set_result(struct registers *registers, long result)
{
	registers->raw.rax = (uint64_t)result;
}

/* Whether the task is at the instruction of `call`, with its number loaded, about to run it. */
static inline bool registers_precede_call(const struct registers *registers,
					  const struct call_site *call)
{
	return registers->raw.rip == call->next - SYSCALL_INSTRUCTION_BYTES &&
	       registers_result(registers) == call->number;
}

/* Turns the call that the task is stopped in into one that sleeps until it is interrupted. */
static inline void registers_set_sleep(struct registers *registers, bool may_pause)
{
	struct user_regs_struct *raw = &registers->raw;

	raw->orig_rax = may_pause ? SYS_pause : SYS_ppoll;
	if (!may_pause)
		raw->rdi = raw->rsi = raw->rdx = raw->r10 = 0;
}

/* Whether a guest may read this set of another's registers with PTRACE_GETREGSET. */
static inline bool register_set_is_readable(uint64_t set)
{
	return set == NT_PRSTATUS || set == NT_PRFPREG || set == NT_X86_XSTATE;
}

/* Whether this request of ptrace(2) reads the general registers. */
static inline bool request_reads_registers(uint64_t request)
{
	return request == PTRACE_GETREGS;
}

/* Outside any call: makes the task run this one next. `next` is where a syscall instruction is. */
static inline void registers_prepare_call(struct registers *registers, const struct call_site *call)
{
	registers_set_call(registers, call);
	registers->raw.orig_rax = (uint64_t)-1;
	registers_set_result(registers, call->number);
}

static inline void registers_jump(struct registers *registers, uint64_t address)
{
	registers->raw.rip = address;
}

/* At or after a call: runs `code` in its place, with the call's number back and its address in rcx.
 */
static inline void registers_divert(struct registers *registers, uint64_t code)
{
	struct user_regs_struct *raw = &registers->raw;

	raw->rcx = raw->rip - SYSCALL_INSTRUCTION_BYTES;
	raw->rax = raw->orig_rax;
	raw->orig_rax = (uint64_t)-1;
	raw->rip = code;
}

/* At a seccomp stop: returns `result` in place of making the call. */
static inline void registers_skip_call(struct registers *registers, long result)
{
	registers->raw.orig_rax = (uint64_t)-1;
	registers_set_result(registers, result);
}

/* At a seccomp stop: has the filter judge the call as it now is, which the kernel does anyway. */
static inline void registers_resubmit_call(struct registers *registers,
					   const struct call_site *call)
{
	registers_set_call(registers, call);
}

/* Where `size` bytes can be written without harm: below the stack's red zone. */
static inline uint64_t spare_stack(const struct call_site *call, size_t size)
{
	return call->stack - 128 - size;
}

/* In the order of DWARF's numbers, which libunwind shares. The last is the instruction pointer. */
enum {
	DWARF_STACK_POINTER = 7,
	DWARF_REGISTER_COUNT = 17,
};

struct dwarf_registers {
	uint64_t values[DWARF_REGISTER_COUNT];
};

static inline struct dwarf_registers registers_for_dwarf(const struct registers *registers)
{
	const struct user_regs_struct *raw = &registers->raw;

	return (struct dwarf_registers){{raw->rax, raw->rdx, raw->rcx, raw->rbx, raw->rsi, raw->rdi,
					 raw->rbp, raw->rsp, raw->r8, raw->r9, raw->r10, raw->r11,
					 raw->r12, raw->r13, raw->r14, raw->r15, raw->rip}};
}
