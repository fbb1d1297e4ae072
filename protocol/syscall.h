/* How a system call is described. The table that describes each one is syscalls/table/table.def. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum syscall_action {
	SYSCALL_REFUSE,	  /* with an errno */
	SYSCALL_PASS,	  /* straight to the kernel */
	SYSCALL_SERVE,	  /* the supervisor answers, and the kernel never runs the guest's call */
	SYSCALL_CONTINUE, /* as SERVE, but after its check the supervisor may let the kernel run it
			   */
	SYSCALL_TRACE,	  /* the tracer checks and rewrites it, and then the kernel runs it */
};

struct syscall_verdict {
	enum syscall_action action;
	int error;     /* with SYSCALL_REFUSE */
	bool is_noted; /* the supervisor gives that error, and tells the launcher */
};

/* Holds when (argument & mask) == value. A zero mask always holds. */
struct syscall_test {
	unsigned argument;
	uint64_t mask;
	uint64_t value;
};

/*
 * An exception to a row's verdict. The rules of one row never overlap, except that the first ones
 * may repeat the row's own verdict, to carve a case out of a later rule.
 */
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

enum syscall_argument_shape {
	SHAPE_PLAIN,
	/* What a pointer leads to. */
	SHAPE_SENT, /* as many bytes as the next argument says; likewise an address */
	SHAPE_ADDRESS,
	SHAPE_SENT_VECTOR, /* as many iovecs as the next argument says */
	SHAPE_WORDS,
	SHAPE_TIME,
	/* The same, once the call has succeeded. */
	SHAPE_RECEIVED, /* as many bytes as its result says; likewise a path */
	SHAPE_RECEIVED_PATH,
	SHAPE_RECEIVED_ADDRESS, /* the next argument points to its length */
	SHAPE_LENGTH,
	SHAPE_STATUS,
	SHAPE_FD_PAIR,
	/* Numbers that have names. */
	SHAPE_SIGNAL,
	SHAPE_OPEN_FLAGS,
	SHAPE_FD_FLAGS,
	SHAPE_AT_FLAGS,
	SHAPE_PROTECTION,
	SHAPE_MAP_FLAGS,
	SHAPE_ACCESS,
	SHAPE_WHENCE,
	SHAPE_FAMILY,
	SHAPE_SOCKET_TYPE,
	SHAPE_CLONE_FLAGS,
	SHAPE_MASK_CHANGE,
	SHAPE_WAIT_OPTIONS,
	SHAPE_RESOURCE,
	SHAPE_COUNT,
};

static inline bool shape_is_result(enum syscall_argument_shape shape)
{
	return shape >= SHAPE_RECEIVED && shape <= SHAPE_FD_PAIR;
}

struct syscall_argument {
	char name[16]; /* empty past the last one; a pointer would need relocating at each start */
	enum syscall_argument_kind kind;
	enum syscall_argument_shape shape;
};

struct syscall_row {
	const char *name;		/* NULL for a number that no call has */
	struct syscall_verdict verdict; /* where no rule holds */
	const struct syscall_rule *rules;
	size_t rule_count;
	const struct syscall_argument *arguments; /* read them through syscall_arguments() */
	const char *reason;
};

/* Numbers from here up, like all unlisted ones, get ENOSYS. */
enum {
	SYSCALL_LIMIT = 512
};

/* All six. Those of a number that no call has are empty. */
static inline const struct syscall_argument *syscall_arguments(const struct syscall_row *row)
{
	static const struct syscall_argument none[6];

	return row->arguments ? row->arguments : none;
}
