/*
 * A child's first stop may come before its parent's fork stop. It then waits here, since only the
 * parent tells what it inherits.
 */
#pragma once

#include <sys/types.h>

#include "base/wire.h"

/* Starts zeroed. */
struct newborns {
	struct wire_writer list;
};

/* `signal` is that of the stop. */
void newborns_hold(struct newborns *newborns, pid_t tid, int signal);
/* Lets go of the task, and returns the signal of its stop; 0 if it was not waiting. */
int newborns_claim(struct newborns *newborns, pid_t tid);

/*
 * A parent that is killed in its fork never stops for it. So a child that has waited for long is
 * killed too. Returns a time-out for poll.
 */
int newborns_expire(struct newborns *newborns);
void newborns_kill_all(struct newborns *newborns);
void newborns_free(struct newborns *newborns);
