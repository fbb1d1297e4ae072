#include "mcp/queue.h"

#include <sys/param.h>
#include <sys/queue.h>

#include "mcp/parser.h"

enum {
	MOST_COMMANDS = 16,
	MOST_READS = 8,
	MOST_CALLS = 1024,
	MOST_CALL_BYTES = 32 << 20,
	/* Past this many bytes of replies that cannot be sent yet, no further call begins. */
	MOST_UNSENT = 4 << 20,
	PROGRESS_MS = 1000,
};

struct entry {
	TAILQ_ENTRY(entry) link;
	struct queued_call asked; /* owned */
	struct call call;
	uint64_t arrived;
	uint64_t next_progress;
	bool has_begun;
	bool is_cancelled;
};

struct queue {
	TAILQ_HEAD(, entry) entries;
	size_t count;
	size_t bytes;
	size_t running[TOOL_KIND_COUNT];
	const char *sandbox;
	struct outbox *outbox;
	struct background background;
	struct client_checkpoints checkpoints;
};

/* What a pass over the queue has left before the current entry. */
struct earlier {
	bool has_change;
	bool has_read;
	bool has_any;
};

#define for_each_entry(each, queue)                                       \
	for (struct entry * next, *each = TAILQ_FIRST(&(queue)->entries); \
	     each && (next = TAILQ_NEXT(each, link), true); each = next)

struct queue *queue_new(const char *sandbox, uint64_t disk, struct outbox *outbox)
{
	struct queue *queue = must_have(calloc(1, sizeof(*queue)));

	TAILQ_INIT(&queue->entries);
	queue->sandbox = sandbox;
	queue->checkpoints.most_bytes = disk;
	queue->outbox = outbox;
	return queue;
}

void queue_add(struct queue *queue, struct queued_call call)
{
	struct entry *entry = must_have(malloc(sizeof(*entry)));
	const uint64_t now = clock_now();

	*entry = (struct entry){.asked = call,
				.call = {.sandbox = queue->sandbox,
					 .background = &queue->background,
					 .checkpoints = &queue->checkpoints,
					 .arguments = json_incref(call.arguments),
					 .wake_at = NEVER,
					 .deadline = NEVER,
					 .child = CHILD_NONE,
					 .job = JOB_NONE},
				.arrived = now,
				.next_progress = call.progress_token ? now + PROGRESS_MS : NEVER};
	json_incref(call.id);
	json_incref(call.progress_token);
	TAILQ_INSERT_TAIL(&queue->entries, entry, link);
	queue->count++;
	queue->bytes += call.size;
}

/* The model has not learnt the id of this command, so it could not stop it. */
static void forget_unnamed_command(struct call *call)
{
	struct background_command *command =
		call->command_id ? background_find(call->background, call->command_id) : NULL;

	if (command)
		background_remove(call->background, command);
	text_replace(&call->command_id, NULL);
}

/* Takes `result`, which may be NULL for no reply. */
static void end(struct queue *queue, struct entry *entry, json_t *result)
{
	if (result && !entry->is_cancelled)
		reply_result(&entry->asked.reply, json_incref(result));
	else
		reply_drop(&entry->asked.reply);
	json_decref(result);
	forget_unnamed_command(&entry->call);
	child_free(&entry->call.child);
	job_free(&entry->call.job);
	json_decref(entry->call.arguments);
	json_decref(entry->asked.id);
	json_decref(entry->asked.progress_token);
	TAILQ_REMOVE(&queue->entries, entry, link);
	queue->running[entry->asked.tool->kind] -= entry->has_begun;
	queue->count--;
	queue->bytes -= entry->asked.size;
	free(entry);
}

/* Killing it could leave half a file. */
static bool must_complete(const struct entry *entry)
{
	return entry->has_begun && entry->asked.tool->kind == TOOL_CHANGES;
}

void queue_cancel(struct queue *queue, const json_t *id)
{
	for_each_entry(entry, queue) {
		if (!parser_same_id(entry->asked.id, id))
			continue;
		entry->is_cancelled = true;
		entry->next_progress = NEVER;
		if (!must_complete(entry))
			end(queue, entry, NULL);
	}
}

/* The first call may always add to the batches, or none of them could ever be sent. */
static bool may_begin(const struct queue *queue, enum tool_kind kind, struct earlier earlier)
{
	if (earlier.has_change || queue->outbox->lines.size > MOST_UNSENT ||
	    (earlier.has_any && queue->outbox->batched > MOST_UNSENT))
		return false;
	if (kind == TOOL_CHANGES)
		return !earlier.has_read;
	if (kind == TOOL_READS)
		return queue->running[kind] < MOST_READS;
	return kind != TOOL_RUNS || queue->running[kind] < MOST_COMMANDS;
}

static json_t *begin(struct queue *queue, struct entry *entry)
{
	const struct tool *tool = entry->asked.tool;

	entry->has_begun = true;
	entry->call.began = clock_now();
	entry->call.deadline = entry->call.began + USUAL_SECONDS * UINT64_C(1000);
	queue->running[tool->kind]++;

	json_t *failure = call_expand_home(&entry->call);

	return failure || !tool->begin ? failure : tool->begin(&entry->call);
}

static json_t *look_for_result(struct entry *entry)
{
	struct call *call = &entry->call;

	child_advance(&call->child);
	job_advance(&call->job);

	json_t *result = entry->asked.tool->result(call);

	if (result || clock_now() < call->deadline)
		return result;
	return result_failure("%s did not finish in %ju seconds, and was ended",
			      entry->asked.tool->name,
			      (uintmax_t)(call->deadline - call->began) / 1000);
}

/* This also keeps a client from giving up on a long call, if it resets its clock at each one. */
static void report_progress(const struct queue *queue, struct entry *entry)
{
	const uint64_t now = clock_now();
	const struct child *child = &entry->call.child;

	if (now < entry->next_progress)
		return;
	entry->next_progress = now + PROGRESS_MS;
	if (queue->outbox->lines.size > MOST_UNSENT)
		return;

	json_t *message =
		!entry->has_begun ? json_string("waiting for earlier calls")
		: entry->asked.tool->kind == TOOL_RUNS
			? json_sprintf("running; %ju bytes of output",
				       (uintmax_t)(child->output.size + child->errors.size))
			: json_string("working");

	outbox_notify(queue->outbox, "notifications/progress",
		      json_pack("{s:O, s:I, s:o}", "progressToken", entry->asked.progress_token,
				"progress", (json_int_t)((now - entry->arrived) / PROGRESS_MS),
				"message", message));
}

/* One pass. Returns whether some call has ended. */
static bool advance_all(struct queue *queue)
{
	struct earlier earlier = {0};
	bool has_ended = false;

	for_each_entry(entry, queue) {
		const enum tool_kind kind = entry->asked.tool->kind;
		json_t *result = NULL;

		if (!entry->has_begun && may_begin(queue, kind, earlier))
			result = begin(queue, entry);
		if (entry->has_begun && !result)
			result = look_for_result(entry);
		if (result) {
			end(queue, entry, result);
			has_ended = true;
			continue;
		}
		report_progress(queue, entry);
		earlier.has_change |= kind == TOOL_CHANGES;
		earlier.has_read |= kind == TOOL_READS;
		earlier.has_any = true;
	}
	return has_ended;
}

/* A call that ends may make room for one that came before it. */
bool queue_advance(struct queue *queue)
{
	bool has_ended = false;

	background_advance(&queue->background);
	while (advance_all(queue))
		has_ended = true;
	return has_ended;
}

void queue_watch(const struct queue *queue, struct watches *watches)
{
	background_watch(&queue->background, watches);
	for_each_entry(entry, queue) {
		child_watch(&entry->call.child, watches);
		job_watch(&entry->call.job, watches);
		watches_wake_at(watches, MIN(entry->call.wake_at, entry->call.deadline));
		watches_wake_at(watches, entry->next_progress);
	}
}

bool queue_is_full(const struct queue *queue)
{
	return queue->count >= MOST_CALLS || queue->bytes >= MOST_CALL_BYTES;
}

bool queue_is_empty(const struct queue *queue)
{
	return queue->count == 0;
}

void queue_shut_down(struct queue *queue)
{
	for_each_entry(entry, queue)
		if (!must_complete(entry))
			end(queue, entry,
			    result_failure("the server is shutting down, so this call was %s",
					   entry->has_begun ? "ended" : "not begun"));
	background_stop_all(&queue->background);
}

bool queue_has_shut_down(const struct queue *queue)
{
	return queue->count == 0 && !background_is_stopping(&queue->background);
}

void queue_free(struct queue *queue)
{
	for_each_entry(entry, queue)
		end(queue, entry, NULL);
	background_free(&queue->background);
	text_list_free(&queue->checkpoints.labels);
	free(queue);
}
