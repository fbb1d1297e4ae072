/*
 * The calls of tools that have been asked for and not answered. They run side by side, and begin in
 * the order in which they came. A change to a file waits for the file tools before it, and every
 * call waits for the changes before it. So no edit is lost to another, and a command finds the file
 * that was written for it.
 */
#pragma once

#include "mcp/outbox.h"
#include "mcp/tools/tool.h"

struct queue;

struct queued_call {
	const struct tool *tool;
	json_t *arguments; /* these three are borrowed */
	json_t *id;
	json_t *progress_token; /* or NULL */
	size_t size;		/* of its message */
	struct reply reply;
};

struct queue *queue_new(const char *sandbox, uint64_t disk, struct outbox *outbox);
void queue_free(struct queue *queue);

/* Takes the reply. Nothing begins before queue_advance(). */
void queue_add(struct queue *queue, struct queued_call call);
/* A cancelled call gets no reply. A change that has begun is completed all the same. */
void queue_cancel(struct queue *queue, const json_t *id);

void queue_watch(const struct queue *queue, struct watches *watches);
/* Returns whether some call has ended. */
bool queue_advance(struct queue *queue);

/* If so, the server reads no more until a call has ended. */
bool queue_is_full(const struct queue *queue);
bool queue_is_empty(const struct queue *queue);

/* Fails the calls, but for a change that has begun, and stops the background commands. */
void queue_shut_down(struct queue *queue);
bool queue_has_shut_down(const struct queue *queue);
