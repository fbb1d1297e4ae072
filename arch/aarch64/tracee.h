/*
 * Before a thread stops for a signal or a trap, do_signal() in the kernel's
 * arch/arm64/kernel/signal.c forgets that it was in a call. If the call is to be restarted, it
 * rewinds the thread to the instruction, and keeps the kind of restart in a local variable. So the
 * tracer can neither see that kind nor change it, and this file does both in other ways:
 *
 * - The instructions around the program counter tell whether the thread was in a call, and the
 *   call's number tells which kind of restart it has.
 * - A restart that the tracer writes is *owed*: the thread is rewound, and watched until it has
 *   made the call. If a signal with a handler comes first, the call is ended here or *replayed*.
 * - In a replay the signal is held back, while the thread makes the call under PTRACE_SYSEMU and
 *   gets the owed restart as its result. The kernel then knows the kind. A carrier signal brings
 *   the thread to a stop, at which the held one is put in its place.
 *
 * A guest gains nothing by misleading this code. A call that is made again passes the filter again,
 * and no call runs during a replay.
 */
#pragma once

#include <fcntl.h>
#include <linux/futex.h>
#include <stdio.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/proc_stat.h"
#include "base/results.h"
#include "base/scoped.h"

enum {
	CARRIER_SIGNAL = SIGSTKFLT, /* Linux never sends it */
	DIRECTION_REGISTER = 7,	    /* in a syscall stop, it is 0 at the entry and 1 at the exit */
	NESTED_HANDLERS = 4,
	MOST_STATUS_BYTES = 1 << 20,
};

enum tracee_place {
	AT_SIGNAL,
	AT_TRAP,
	AT_CALL_ENTRY,
	AT_CALL_EXIT,
	AT_CALL_STOP, /* one of those two, until the registers have been read */
};

enum replay_step {
	NO_REPLAY,
	REPLAY_IS_UNDER_WAY,
	REPLAY_IS_DONE,
};

struct tracee {
	pid_t tid;
	pid_t pid;
	struct host_fd proc;
	enum tracee_place place;
	struct registers registers; /* as last read or written */
	bool has_registers;	    /* they are of this stop */
	bool owes_restart;	    /* the one that is their result */
	bool is_put_back; /* they were written after an injected call, and it has not run */
	bool is_watched;  /* it stops at its next call, though the tracer has not asked */
	struct {
		enum replay_step step;
		siginfo_t held;
		uint64_t mask;
		int passed_signal; /* one that cannot be blocked has come meanwhile */
		bool missed_trap;
	} replay;
	/* The latest calls that handlers have interrupted. Such a handler may still return there.
	 */
	struct call_site interrupted[NESTED_HANDLERS];
	unsigned interruptions;
};

static inline struct tracee tracee_for(pid_t tid, pid_t pid, struct host_fd proc)
{
	return (struct tracee){.tid = tid, .pid = pid, .proc = proc};
}

static inline int tracee_get(const struct tracee *tracee, long set, void *to, size_t size)
{
	return (int)checked(ptrace(PTRACE_GETREGSET, tracee->tid, set, &(struct iovec){to, size}));
}

static inline int tracee_set(const struct tracee *tracee, struct user_regs_struct raw)
{
	return (int)checked(ptrace(PTRACE_SETREGSET, tracee->tid, (long)NT_PRSTATUS,
				   &(struct iovec){&raw, sizeof(raw)}));
}

static inline int tracee_set_number(const struct tracee *tracee, int number)
{
	return (int)checked(ptrace(PTRACE_SETREGSET, tracee->tid, (long)NT_ARM_SYSTEM_CALL,
				   &(struct iovec){&number, sizeof(number)}));
}

/* Gives all ones where nothing is mapped. */
static inline uint64_t tracee_peek(const struct tracee *tracee, uint64_t address)
{
	return (uint64_t)ptrace(PTRACE_PEEKDATA, tracee->tid, address, 0);
}

static inline bool tracee_has_call_at(const struct tracee *tracee, uint64_t address)
{
	const uint64_t within = address % sizeof(uint64_t);

	return is_call_instruction((uint32_t)(tracee_peek(tracee, address - within) >> 8 * within));
}

static inline bool tracee_catches(const struct tracee *tracee, int signal)
{
	scoped_fd file = HOST_FD_NONE;
	scoped_free char *status = NULL;
	char path[32];

	snprintf(path, sizeof(path), "%d/status", tracee->tid);
	return host_fd_open_at(tracee->proc, path, O_RDONLY, &file) == 0 &&
	       host_fd_read_all(file, MOST_STATUS_BYTES, &status) >= 0 &&
	       proc_labelled_number(status, "\nSigCgt:", 16) >> (signal - 1) & 1;
}

/*
 * The kernel keeps the x0 that the latest call began with, but shows it only in a stop before a
 * call. It knows such a stop by its siginfo, so that is changed for a moment. Setting the call's
 * number and reading /proc/PID/syscall will not do: newer kernels then overwrite what they kept.
 */
static inline bool tracee_first_argument(const struct tracee *tracee, unsigned long long *out)
{
	const siginfo_t feigned = {.si_signo = SIGTRAP,
				   .si_code = SIGTRAP | PTRACE_EVENT_SECCOMP << 8};
	struct __ptrace_syscall_info call = {0};
	siginfo_t real;

	if (ptrace(PTRACE_GETSIGINFO, tracee->tid, 0, &real) < 0)
		return false;
	ptrace(PTRACE_SETSIGINFO, tracee->tid, 0, &feigned);
	ptrace(PTRACE_GET_SYSCALL_INFO, tracee->tid, sizeof(call), &call);
	ptrace(PTRACE_SETSIGINFO, tracee->tid, 0, &real);
	*out = call.seccomp.args[0];
	return call.op == PTRACE_SYSCALL_INFO_SECCOMP;
}

/* The result that the kernel gives this call when a signal wakes it. */
static inline long restart_of(const struct call_site *call)
{
	switch (call->number) {
	case SYS_ppoll:
	case SYS_pselect6:
	case SYS_rt_sigsuspend:
		return RESTART_UNLESS_HANDLED;
	case SYS_clock_nanosleep:
		return call->arguments[1] & TIMER_ABSTIME ? RESTART_UNLESS_HANDLED
							  : RESTART_WITH_TIME_LEFT;
	case SYS_nanosleep:
	case SYS_restart_syscall:
		return RESTART_WITH_TIME_LEFT;
	case SYS_futex: {
		const int operation = (int)call->arguments[1] & FUTEX_CMD_MASK;

		return (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET) &&
				       call->arguments[3]
			       ? RESTART_WITH_TIME_LEFT
			       : RESTART_UNLESS_HANDLER_FORBIDS;
	}
	default:
		return RESTART_UNLESS_HANDLER_FORBIDS;
	}
}

static inline struct call_site *tracee_interruption_at(struct tracee *tracee,
						       const struct call_site *call)
{
	for (size_t i = 0; i < NESTED_HANDLERS; i++) {
		if (tracee->interrupted[i].next == call->next &&
		    tracee->interrupted[i].stack == call->stack)
			return &tracee->interrupted[i];
	}
	return NULL;
}

static inline bool may_be_cut_short(const struct registers *registers)
{
	return registers->result == -EINTR ||
	       (registers->result > 0 && moves_bytes(registers->number));
}

/*
 * A thread that a handler has just returned to looks like one whose call has just been cut short.
 * But its latest call is rt_sigreturn, which began with whatever the handler left in x0.
 */
static inline bool tracee_has_left_handler(struct tracee *tracee, const struct registers *registers)
{
	const struct call_site call = registers_call(registers);
	const struct call_site *earlier = tracee_interruption_at(tracee, &call);

	return may_be_cut_short(registers) && earlier && earlier->arguments[0] != call.arguments[0];
}

/* Finds the call that a thread has left for a signal or a trap, if there is one. */
static inline void tracee_recover_call(struct tracee *tracee, struct registers *registers)
{
	struct registers found = *registers;

	found.number = (int)found.raw.regs[NUMBER_REGISTER];
	if (found.number < 0)
		return;
	if (tracee_has_call_at(tracee, found.raw.pc)) {
		const struct call_site call = registers_call(&found);

		found.raw.pc += SYSCALL_INSTRUCTION_BYTES;
		found.result = restart_of(&call);
		*registers = found;
	} else if ((tracee->place == AT_TRAP || may_be_cut_short(&found)) &&
		   tracee_has_call_at(tracee, found.raw.pc - SYSCALL_INSTRUCTION_BYTES) &&
		   tracee_first_argument(tracee, &found.raw.regs[0]) &&
		   !tracee_has_left_handler(tracee, &found)) {
		*registers = found;
	}
}

static inline int tracee_load(struct tracee *tracee)
{
	struct registers now = {.number = -1};
	int number = -1;
	int err = tracee_get(tracee, NT_PRSTATUS, &now.raw, sizeof(now.raw));

	if (err == 0 && tracee->place != AT_SIGNAL && tracee->place != AT_TRAP)
		err = tracee_get(tracee, NT_ARM_SYSTEM_CALL, &number, sizeof(number));
	if (err < 0)
		return err;
	tracee->has_registers = true;
	tracee->owes_restart &=
		now.raw.pc + SYSCALL_INSTRUCTION_BYTES == tracee->registers.raw.pc &&
		now.raw.sp == tracee->registers.raw.sp;
	if (tracee->owes_restart || (tracee->is_put_back && tracee->place == AT_TRAP))
		return 0;
	if (tracee->place == AT_CALL_STOP)
		tracee->place = now.raw.regs[DIRECTION_REGISTER] ? AT_CALL_EXIT : AT_CALL_ENTRY;
	now.number = number;
	now.result = tracee->place == AT_CALL_ENTRY ? -ENOSYS : (long)now.raw.regs[0];
	if (tracee->place == AT_SIGNAL || tracee->place == AT_TRAP)
		tracee_recover_call(tracee, &now);
	tracee->registers = now;
	return 0;
}

/* At a call's exit the first argument is not known. At a signal, nor is a call that has ended well,
 * unless it moves bytes.
 */
static inline int registers_read(struct tracee *tracee, struct registers *out)
{
	const int err = tracee->has_registers ? 0 : tracee_load(tracee);

	*out = tracee->registers;
	return err;
}

static inline struct user_regs_struct rewound(const struct registers *registers)
{
	struct user_regs_struct raw = registers->raw;

	raw.pc -= SYSCALL_INSTRUCTION_BYTES;
	if (registers->result == RESTART_WITH_TIME_LEFT)
		raw.regs[NUMBER_REGISTER] = SYS_restart_syscall;
	return raw;
}

static inline struct user_regs_struct returning(const struct registers *registers, long result)
{
	struct user_regs_struct raw = registers->raw;

	raw.regs[0] = (uint64_t)result;
	return raw;
}

/* In a syscall stop the kernel keeps x7 as it was, which no caller wants to change. */
static inline int registers_write(struct tracee *tracee, const struct registers *registers)
{
	int err = tracee->has_registers ? 0 : tracee_load(tracee);
	const bool is_entering = tracee->place == AT_CALL_ENTRY && registers->number >= 0;
	const bool restarts =
		!is_entering && registers->number >= 0 && result_is_restart(registers->result);

	if (err == 0 && tracee->place != AT_SIGNAL && tracee->place != AT_TRAP)
		err = tracee_set_number(tracee, is_entering ? (int)registers->number : -1);
	if (err < 0)
		return err;
	tracee->registers = *registers;
	/* The first argument that the kernel keeps is then the injected call's. */
	if (tracee->place == AT_CALL_EXIT)
		tracee->is_put_back = registers->number >= 0;
	/* A thread that has been rewound needs no help to restart always, unless a signal is due.
	 */
	tracee->owes_restart =
		restarts && (registers->result != RESTART_ALWAYS || tracee->place == AT_SIGNAL);
	if (restarts)
		return tracee_set(tracee, rewound(registers));
	return tracee_set(tracee, is_entering || registers->is_about_to_call
					  ? registers->raw
					  : returning(registers, registers->result));
}

static inline void tracee_set_mask(const struct tracee *tracee, uint64_t mask)
{
	ptrace(PTRACE_SETSIGMASK, tracee->tid, sizeof(mask), &mask);
}

static inline void replay_begin(struct tracee *tracee)
{
	ptrace(PTRACE_GETSIGINFO, tracee->tid, 0, &tracee->replay.held);
	ptrace(PTRACE_GETSIGMASK, tracee->tid, sizeof(uint64_t), &tracee->replay.mask);
	tracee_set_mask(tracee, UINT64_MAX);
	tracee->replay.step = REPLAY_IS_UNDER_WAY;
	tracee->replay.missed_trap = false;
	tracee->replay.passed_signal = 0;
}

static inline void replay_on_stop(struct tracee *tracee, int event, int signal)
{
	tracee->replay.passed_signal = 0;
	if (event != 0) {
		tracee->replay.missed_trap = true;
	} else if (signal == SYSCALL_STOP) {
		tracee_set(tracee, returning(&tracee->registers, tracee->registers.result));
		tracee_set_mask(tracee, ~(UINT64_C(1) << (CARRIER_SIGNAL - 1)));
		syscall(SYS_tgkill, tracee->pid, tracee->tid, CARRIER_SIGNAL);
	} else if (signal == CARRIER_SIGNAL) {
		tracee_set(tracee, rewound(&tracee->registers));
		tracee_set_mask(tracee, tracee->replay.mask);
		ptrace(PTRACE_SETSIGINFO, tracee->tid, 0, &tracee->replay.held);
		tracee->replay.step = REPLAY_IS_DONE;
	} else {
		tracee->replay.passed_signal = signal;
	}
}

/* No register is free for a jump, so the loader leaves x0, x8 and where to go on its stack. */
static inline bool tracee_returns_from_loader(struct tracee *tracee)
{
	struct registers registers;

	if (registers_read(tracee, &registers) < 0 || registers.number != LOADER_RETURN_CALL ||
	    registers.raw.regs[0] != LOADER_RETURN_MARK)
		return false;
	registers.raw.regs[0] = tracee_peek(tracee, registers.raw.sp);
	registers.raw.regs[NUMBER_REGISTER] = tracee_peek(tracee, registers.raw.sp + 8);
	registers_leave_call(&registers, tracee_peek(tracee, registers.raw.sp + 16));
	registers.raw.sp += RETURN_RECORD_BYTES;
	registers_write(tracee, &registers);
	return true;
}

static inline bool tracee_takes_stop(struct tracee *tracee, int event, int signal)
{
	const bool was_watched = tracee->is_watched;

	tracee->has_registers = tracee->is_watched = false;
	if (tracee->replay.step != NO_REPLAY && (event == 0 || event == PTRACE_EVENT_STOP)) {
		replay_on_stop(tracee, event, signal);
		return true;
	}
	if (event == PTRACE_EVENT_SECCOMP || signal == SYSCALL_STOP) {
		tracee->owes_restart = tracee->is_put_back = false;
		tracee->place = event ? AT_CALL_ENTRY : AT_CALL_STOP;
		return event ? tracee_returns_from_loader(tracee) : was_watched;
	}
	tracee->place = event ? AT_TRAP : AT_SIGNAL;
	return false;
}

/* A handler is about to run for a thread whose call was interrupted. */
static inline void tracee_interrupt_call(struct tracee *tracee)
{
	const struct registers *registers = &tracee->registers;
	const struct call_site call = registers_call(registers);

	*(tracee_interruption_at(tracee, &call)
		  ?: &tracee->interrupted[tracee->interruptions++ % NESTED_HANDLERS]) = call;
	if (!tracee->owes_restart)
		return;
	tracee->owes_restart = false;
	if (registers->result == RESTART_UNLESS_HANDLED ||
	    registers->result == RESTART_WITH_TIME_LEFT)
		tracee_set(tracee, returning(registers, -EINTR));
	else
		replay_begin(tracee);
}

static inline void tracee_resume(struct tracee *tracee, struct resumption how)
{
	const struct registers *registers = &tracee->registers;

	tracee->is_put_back = false;
	if (how.signal && tracee->has_registers && registers->number >= 0 &&
	    (may_be_cut_short(registers) || result_is_restart(registers->result)) &&
	    tracee_catches(tracee, how.signal))
		tracee_interrupt_call(tracee);
	if (tracee->replay.step == REPLAY_IS_DONE) {
		tracee->replay.step = NO_REPLAY;
		how.signal = tracee->replay.held.si_signo;
		how.wants_trap |= tracee->replay.missed_trap;
	} else if (tracee->replay.step != NO_REPLAY) {
		/* Another thread can discard the carrier, so no call may get past until it has
		 * come. */
		ptrace(PTRACE_SYSEMU, tracee->tid, 0, (long)tracee->replay.passed_signal);
		return;
	}
	tracee->is_watched = tracee->owes_restart && !how.stops_calls;
	how.stops_calls |= tracee->owes_restart;
	resume_as_asked(tracee->tid, how);
}
