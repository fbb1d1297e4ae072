/*
 * The prompt of --ask, on cordon's controlling terminal. No guest has a descriptor for that, and
 * while the prompt is open, no guest's output reaches it through cordon.
 */
#pragma once

#include "base/problem.h"
#include "launcher/terminal/terminal.h"

/* Where the prompt is drawn. */
enum ask_place {
	ASK_BELOW_OUTPUT,
	/* The terminal keeps the main screen meanwhile, and shows it again afterwards. */
	ASK_ON_SPARE_SCREEN,
	/* The guest has the alternate screen itself, which then has to be drawn again. */
	ASK_ON_GUESTS_SCREEN,
};

struct ask {
	struct host_fd tty;
	bool is_open; /* a question is; the rest is valid meanwhile */
	enum ask_place place;
	uint64_t listens_at; /* until then, keys are dropped; NEVER once they count */
	struct termios modes;
	struct terminal *terminal;
	struct host_fd master; /* taken from `terminal`, which so relays nothing */
	bool was_relaying;
};

#define ASK_NONE ((struct ask){.tty = HOST_FD_NONE, .master = HOST_FD_NONE})

int ask_open(struct ask *ask, struct problem *problem);

/* The words of a question, not yet masked or escaped. The caller frees them. */
char *ask_wording(const char *program, const char *destination);

/* Returns false if it cannot ask now, as in the background. */
bool ask_begin(struct ask *ask, struct terminal *terminal, const char *program,
	       const char *destination);

/* Returns the time by which ask_advance() is due even if the watch does not fire, or NEVER. */
uint64_t ask_watch(const struct ask *ask, struct pollfd *watch);

/* Call it after every wait. Returns whether the question is answered, and so over. */
bool ask_advance(struct ask *ask, bool *is_yes);

/* Ends any open question, with `remark` in place of an answer. */
void ask_withdraw(struct ask *ask, const char *remark);

void ask_close(struct ask *ask);
