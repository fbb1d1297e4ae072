/* The prompt of --ask, on cordon's controlling terminal. No guest has a descriptor for that. */
#pragma once

#include "base/problem.h"
#include "launcher/terminal/terminal.h"

struct ask {
	struct host_fd tty;
	bool is_open; /* a question is; the rest is valid meanwhile */
	struct termios modes;
	struct terminal *terminal;
	struct host_fd master; /* taken from `terminal`, which so relays nothing */
	bool was_relaying;
};

#define ASK_NONE ((struct ask){.tty = HOST_FD_NONE, .master = HOST_FD_NONE})

int ask_open(struct ask *ask, struct problem *problem);

/* Returns false if it cannot ask now. */
bool ask_begin(struct ask *ask, struct terminal *terminal, const char *program,
	       const char *destination);

struct pollfd ask_watch(const struct ask *ask);

/* When the watch is ready. Returns whether the question is answered, and so over. */
bool ask_read(struct ask *ask, bool *is_yes);

/* For when the sandbox has ended. Drops an open question, and shows the output that it held. */
void ask_close(struct ask *ask);
