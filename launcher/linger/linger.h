/* The wait for leftover processes, from a command's end to what cordon says about them. */
#pragma once

#include "base/fd.h"
#include "base/problem.h"
#include "launcher/linger/leftovers.h"

enum {
	USUAL_LINGER_MS = 10000
};

struct linger_wait;

#define scoped_linger __attribute__((cleanup(linger_free))) struct linger_wait *

/* `channel` is borrowed: the list of processes is asked for there. `input` is the command's. */
struct linger_wait *linger_new(struct host_fd channel, struct host_fd input);

/* `session` is the job's, for LEFTOVERS_OF_EXEC. */
void linger_begin(struct linger_wait *linger, enum leftover_occasion occasion, pid_t session,
		  uint64_t deadline);

bool linger_is_on(const struct linger_wait *linger);

/* That of the latest linger_begin(). */
enum leftover_occasion linger_occasion(const struct linger_wait *linger);

/* When linger_advance() has something to do. */
uint64_t linger_due(const struct linger_wait *linger);

/* Returns false once the time is up. */
bool linger_advance(struct linger_wait *linger);

/* `ids` is an event's tail. Returns false once there is nothing to wait for. */
bool linger_look(struct linger_wait *linger, struct wire_reader ids);

enum linger_ending {
	LINGER_CUT,  /* the caller is about to end or to leave those that remain */
	LINGER_GONE, /* the sandbox has ended by itself */
};

/* Names those that do not get to finish. */
void linger_end(struct linger_wait *linger, enum linger_ending ending, bool is_quiet);

/* Ends the wait, and names nobody. */
void linger_cancel(struct linger_wait *linger);

/* What was lost because a process was cut off while it wrote; or NULL. */
const struct problem *linger_loss(const struct linger_wait *linger);

void linger_free(struct linger_wait **owner);
