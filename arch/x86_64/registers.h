/* A stopped task's registers. With loader/x86_64.h and syscalls/x86_64.h, all that a port needs. */
#pragma once

#include <linux/audit.h>
#include <stdint.h>
#include <sys/ptrace.h>
#include <sys/user.h>

#include "base/fd.h"

enum {
	SYSCALL_INSTRUCTION_BYTES = 2
};

/* Results with which the kernel marks a call to be made again; see <linux/errno.h> in its source.
 */
enum {
	RESTART_UNLESS_HANDLER_FORBIDS = -512,
	RESTART_ALWAYS = -513,
	RESTART_UNLESS_HANDLED = -514,
	RESTART_WITH_TIME_LEFT = -516,
};

#define NATIVE_AUDIT_ARCH AUDIT_ARCH_X86_64

static inline bool result_is_restart(long result)
{
	return result <= RESTART_UNLESS_HANDLER_FORBIDS && result >= RESTART_WITH_TIME_LEFT;
}

struct registers {
	struct user_regs_struct raw;
};

/* A call as a task makes it. `next` is the address after the instruction. */
struct call_site {
	long number;
	uint64_t arguments[6];
	uint64_t next;
	uint64_t stack;
};

static inline int registers_read(pid_t tid, struct registers *out)
{
	return (int)checked(ptrace(PTRACE_GETREGS, tid, 0, &out->raw));
}

static inline int registers_write(pid_t tid, const struct registers *registers)
{
	return (int)checked(ptrace(PTRACE_SETREGS, tid, 0, &registers->raw));
}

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

/* After a call: runs `code` in its place, with the call's number back and its address in rcx. */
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
