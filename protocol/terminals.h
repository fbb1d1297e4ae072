/*
 * What the supervisor asks the launcher about the sandbox's terminals. The launcher knows which
 * those are, and opens them, so Landlock need not let the supervisor open any terminal of the host.
 *
 * Each question gets two messages: a byte, with the file if one was opened, and then the answer. In
 * between the launcher closes its own copy, which would hide the guest's close.
 */
#pragma once

#include <stdint.h>

enum {
	TERMINAL_LIMIT = 256 /* the host has 4096 for everyone; past this, ENOSPC */
};

struct terminal_question {
	enum {
		TERMINAL_LIST,
		TERMINAL_OPEN_MASTER, /* with an O_PATH descriptor of the multiplexer */
		TERMINAL_OPEN_SLAVE,
		TERMINAL_OPEN_CONTROLLING, /* a task's, if that is one of the sandbox's slaves */
	} kind;
	uint32_t number; /* of the slave, or the id of the task */
	int32_t flags;	 /* of open(2) */
};

struct terminal_answer {
	int32_t result; /* a negative errno, or how many are listed */
	struct {
		uint32_t number;
		uint64_t inode;
	} list[TERMINAL_LIMIT];
};
