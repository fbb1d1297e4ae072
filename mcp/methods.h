/*
 * The protocol's methods, in both of its eras. Up to 2025-11-25, `initialize` chooses a revision
 * for the session. From 2026-07-28 on there is no session, and each request names its own.
 */
#pragma once

#include "mcp/parser.h"
#include "mcp/queue.h"

enum {
	MOST_SUBSCRIPTIONS = 16
};

struct subscription {
	json_t *id; /* NULL if this one is free */
	struct reply reply;
};

/* Starts zeroed, but for the first two. */
struct session {
	struct outbox *outbox;
	struct queue *queue;
	const struct revision *negotiated; /* by `initialize`; or NULL */
	bool has_seen_stateless;
	struct subscription subscriptions[MOST_SUBSCRIPTIONS];
};

/* A line_handler for a session. It answers at once, or leaves a call in the queue. */
void methods_take_line(void *self, const struct line *line);

/* Ends the subscriptions. */
void methods_finish(struct session *session);
