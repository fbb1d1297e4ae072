/* The thread that tells the supervisor which files are withheld, as in protocol/verdicts.h. */
#pragma once

#include "policy/layout/layout.h"

struct verdict_thread;

/* Takes `channel`, and answers there. The layout may change only while it is held. */
int verdict_thread_start(const struct layout *layout, struct host_fd *channel,
			 struct verdict_thread **out);

/* Waits for the answer that is under way, and holds up later ones. */
void verdict_thread_hold(struct verdict_thread *thread);
void verdict_thread_release(struct verdict_thread *thread);

/* Does nothing if `*owner` is NULL. */
void verdict_thread_stop(struct verdict_thread **owner);

/* See verdicts_expire_links(). */
void verdict_thread_expire_links(struct verdict_thread *thread);
