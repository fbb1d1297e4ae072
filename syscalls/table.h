/* The syscall table as data. Its rows are in table.def. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum syscall_action {
	SYSCALL_REFUSE,	  /* the filter answers with an errno */
	SYSCALL_PASS,	  /* straight to the kernel */
	SYSCALL_SERVE,	  /* the supervisor answers, and the kernel never runs the guest's call */
	SYSCALL_CONTINUE, /* as SERVE, but after its check the supervisor may let the kernel run it
			   */
	SYSCALL_TRACE,	  /* the tracer checks and rewrites it, and then the kernel runs it */
};

struct syscall_verdict {
	enum syscall_action action;
	int error; /* with SYSCALL_REFUSE */
};

/* Holds when (argument & mask) == value. A zero mask always holds. */
struct syscall_test {
	unsigned argument;
	uint64_t mask;
	uint64_t value;
};

/* An exception to a row's verdict. The rules of one row never overlap. */
struct syscall_rule {
	const char *label;
	struct syscall_verdict verdict;
	struct syscall_test tests[3];
};

enum syscall_argument_kind {
	ARGUMENT_INT,
	ARGUMENT_LONG,
	ARGUMENT_FLAGS,
	ARGUMENT_MODE,
	ARGUMENT_FD,
	ARGUMENT_DIRFD,
	ARGUMENT_PID,
	ARGUMENT_POINTER,
	ARGUMENT_PATH,
};

struct syscall_argument {
	const char *name; /* NULL past the last one */
	enum syscall_argument_kind kind;
};

struct syscall_row {
	const char *name;		/* NULL for a number that no call has */
	struct syscall_verdict verdict; /* where no rule holds */
	const struct syscall_rule *rules;
	size_t rule_count;
	struct syscall_argument arguments[6];
	const char *reason;
};

/* Numbers from here up, like all unlisted ones, get ENOSYS. */
enum {
	SYSCALL_LIMIT = 512
};

/* Indexed by syscall number. */
extern const struct syscall_row syscall_table[SYSCALL_LIMIT];

/* What the filter does with this call. */
struct syscall_verdict syscall_verdict_for(long number, const uint64_t arguments[6]);

/* Whether any arguments at all get `action`. */
bool syscall_may(const struct syscall_row *row, enum syscall_action action);

/* The classic BPF program that guests run under, made from the table at build time. */
struct sock_fprog;
void syscall_guest_filter(struct sock_fprog *out);
