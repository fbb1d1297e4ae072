/* The wait for leftover processes, from a command's end to what cordon says about them. */
#pragma once

#include "launcher/evidence/outcome.h"
#include "launcher/linger/leftovers.h"

enum {
	USUAL_LINGER_MS = 10000
};

/* Starts zeroed. */
struct lingering {
	bool is_on;
	bool is_settled;	/* the last look found nothing to wait for */
	struct host_fd channel; /* borrowed: where to ask for the list of processes */
	struct leftovers leftovers;
	uint64_t deadline;
	uint64_t next_look;
	struct text_list killed; /* the names of idle ones */
	struct problem loss;	 /* set if one was cut off while it wrote */
};

void linger_begin(struct lingering *linger, struct host_fd channel, struct leftovers leftovers,
		  uint64_t deadline);

/* When linger_advance() has something to do. */
uint64_t linger_due(const struct lingering *linger);

/* These two return false once there is nothing to wait for, or no time. `ids` is an event's tail.
 */
bool linger_advance(struct lingering *linger);
bool linger_look(struct lingering *linger, struct wire_reader ids);

enum linger_ending {
	LINGER_CUT,  /* the caller is about to end or to leave those that remain */
	LINGER_GONE, /* the sandbox has ended by itself */
};

/* Names those that do not get to finish. */
void linger_end(struct lingering *linger, enum linger_ending ending, bool is_quiet);

void linger_free(struct lingering *linger);
