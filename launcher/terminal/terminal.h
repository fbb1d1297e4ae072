/* The sandbox's private terminal, and the relay between it and the operator's. */
#pragma once

#include "launcher/terminal/output_limit.h"
#include <poll.h>

#include "cli/backlog.h"
#include "launcher/terminal/held_lines.h"
#include "launcher/terminal/keyboard.h"
#include "launcher/terminal/sequence_filter.h"

/* How much of the operator's keyboard is the command's, while cordon is in the foreground. */
enum terminal_claim {
	/* All of it, in raw mode. */
	CLAIM_KEYBOARD,
	/* The same, but only once the command turns to its terminal, as a pager does. */
	CLAIM_ON_DEMAND,
	/* Lines that nobody else reads. The modes belong to the rest of the pipeline. */
	CLAIM_SPARE_LINES,
	CLAIM_NOTHING,
};

struct terminal {
	struct host_fd master; /* invalid if there is no private terminal */
	struct host_fd slave;  /* non-blocking, and never the guest's description */
	struct host_fd screen;
	struct keyboard keyboard;
	enum terminal_claim claim;
	struct termios given; /* the modes that the private terminal started with */
	struct sequence_filter filter;
	struct say_frame frame; /* for cordon's lines, if they go to this terminal */
	bool is_suspended;	/* the guest's modes have been undone */
	bool is_lent;		/* to a question, which is not to be written over either */
	struct held_lines held;
	pid_t drawing_group; /* the foreground group, when a guest was last seen to draw */
	uint64_t release_at; /* of the held lines, unless a guest draws again; or NEVER */
	struct backlog typed;
	struct backlog shown;
	struct output_limit *output_limit; /* or NULL */
	uint64_t next_check;
	bool started;
	bool line_waited; /* at the last check */
	bool gone;	  /* the operator's terminal has hung up */
};

#define TERMINAL_NONE                                   \
	((struct terminal){.master = HOST_FD_NONE,      \
			   .slave = HOST_FD_NONE,       \
			   .screen = HOST_FD_NONE,      \
			   .keyboard.fd = HOST_FD_NONE, \
			   .release_at = UINT64_MAX,    \
			   .next_check = UINT64_MAX})

enum {
	TERMINAL_WATCHES = 3
};

/* `input` and `output` are borrowed, and are one terminal. */
int terminal_open(struct terminal *terminal, struct host_fd input, struct host_fd output,
		  enum terminal_claim claim);

/* cordon's lines go to this terminal too, so they are framed, and held while a guest draws. */
void terminal_take_lines(struct terminal *terminal);

/* Whether a full-screen program has the terminal, so that a line would spoil its display. */
bool terminal_guest_draws(const struct terminal *terminal);

/* The rest do nothing for TERMINAL_NONE. */

/* Starts relaying keys: when the command is there to get them, and after each stop. */
void terminal_resume(struct terminal *terminal);

/* Shows the output that waits, and gives the operator's terminal back as it was. */
void terminal_pause(struct terminal *terminal, uint64_t deadline);

/* The same, for good: it also leaves the alternate screen. */
void terminal_finish(struct terminal *terminal, uint64_t deadline);

void terminal_resize(const struct terminal *terminal);

/* Call terminal_advance() when one of the watches is ready, and at the time returned. */
uint64_t terminal_watch(const struct terminal *terminal, struct pollfd watches[TERMINAL_WATCHES]);
void terminal_advance(struct terminal *terminal, const struct pollfd watches[TERMINAL_WATCHES]);

/* Shows the output that waits, as far as that takes no waiting. */
void terminal_catch_up(struct terminal *terminal);

void terminal_close(struct terminal *terminal);
