/*
 * What the operator picks in `apply --patch`. A child process asks, and only looks at the sandbox,
 * so that a running one is not paused meanwhile. It records each pick with the fingerprint of the
 * change. The apply then takes those whose change is still the same.
 */
#pragma once

#include "review/select.h"

struct picks {
	struct host_fd record;
	char *bytes; /* of the record, once it has been read */
	VECTOR(struct pick) items;
	bool takes_all;
};

#define PICKS_NONE ((struct picks){.record = HOST_FD_NONE})

void picks_free(struct picks *picks);

/*
 * Comes before the sandbox is opened. It sets `*is_child` and returns 0 in the child. In the
 * parent, it waits for that, and returns its exit status or a negative errno.
 */
int picks_fork(struct picks *picks, struct problem *problem, bool *is_child);

struct conflict_rule {
	bool forces;
	bool merges;
};

/* In the child. Returns 0, STATUS_STOPPED if no change could be offered, or a negative errno. */
int picks_ask(struct picks *picks, struct review *review, const struct choice *choice,
	      struct conflict_rule conflicts);

/* The rest is for the parent. */
bool picks_are_empty(const struct picks *picks);

/* Makes `choice` decline all that was not picked, or has changed since. It then borrows `picks`. */
int picks_narrow(struct picks *picks, struct review *review, struct choice *choice);
/* After select_deltas(). Where only a part of a change was picked, it makes that arrive. */
int picks_deliver(const struct picks *picks, struct review *review, bool merges);
