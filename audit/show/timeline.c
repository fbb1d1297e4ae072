#include "audit/show/timeline.h"

#include <string.h>
#include <time.h>

#include "audit/show/sentence.h"
#include "cli/fields.h"

enum {
	/* A cap on events also allows this many bytes for each, on average. */
	BYTES_PER_EVENT = 160
};

static const struct {
	const char *name;
	const char *events;
	size_t most;
} classes[EVENT_CLASSES] = {
	[CLASS_FILE] = {"file", "file", 100000},
	[CLASS_PROCESS] = {"process", "exec end", 50000},
	[CLASS_NETWORK] = {"network", "lookup connect disconnect request listen", 50000},
	[CLASS_OTHER] = {"other", "", 20000},
	[CLASS_FINDING] = {"finding", "", 20000},
};

const char *event_class_name(enum event_class class)
{
	return classes[class].name;
}

static enum event_class class_of(const struct deed *deed)
{
	for (enum event_class class = 0; class < CLASS_OTHER; class ++) {
		if (is_among(deed->event, classes[class].events))
			return class;
	}
	return text_equal(deed->event, "denial") && is_among(field_text(deed->fields, "action"),
							     "resolve connect send request")
		       ? CLASS_NETWORK
		       : CLASS_OTHER;
}

/* In milliseconds; or `otherwise` if the event has no such time. */
static int64_t time_of(const json_t *fields, int64_t otherwise)
{
	struct tm parts = {0};
	const char *rest = strptime(field_text(fields, "time"), "%Y-%m-%dT%H:%M:%S.", &parts);

	if (!rest || strspn(rest, "0123456789") != 3)
		return otherwise;
	return (int64_t)timegm(&parts) * 1000 + strtol(rest, NULL, 10);
}

struct moment *timeline_find(const struct timeline *timeline, uint64_t line)
{
	for (size_t low = 0, high = timeline->moments.count; low < high;) {
		const size_t middle = low + (high - low) / 2;
		struct moment *moment = &timeline->moments.items[middle];

		if (moment->line == line)
			return moment;
		if (moment->line < line)
			low = middle + 1;
		else
			high = middle;
	}
	return NULL;
}

static void count_again(struct timeline *timeline, const json_t *fields)
{
	struct moment *earlier = timeline_find(timeline, (uint64_t)field_number(fields, "of"));

	if (earlier && field_number(fields, "count") > earlier->count)
		earlier->count = field_number(fields, "count");
}

static struct file_id connection_of(const struct deed *deed)
{
	return (struct file_id){0, (uint64_t)field_number(deed->fields, "connection")};
}

/* A `disconnect` names no host and no process, so its counts join the line of its `connect`. */
static bool end_connection(struct timeline *timeline, const struct deed *deed)
{
	struct moment *opening = timeline_find(
		timeline, (uintptr_t)id_map_get(&timeline->connections, connection_of(deed)));

	if (!opening)
		return false;
	id_map_remove(&timeline->connections, connection_of(deed));
	text_replace(&opening->text, text_format("%s (%lld bytes sent, %lld received)",
						 opening->text, field_number(deed->fields, "sent"),
						 field_number(deed->fields, "received")));
	return true;
}

static void keep(struct timeline *timeline, const struct deed *deed, const struct moment *moment)
{
	must_have(vector_push(&timeline->moments, *moment) ? timeline : NULL);
	if (text_equal(deed->event, "connect") &&
	    id_map_put(&timeline->connections, connection_of(deed), (void *)(uintptr_t)deed->line) <
		    0)
		must_have(NULL);
}

void timeline_add(struct timeline *timeline, const struct deed *deed, const struct verdict *verdict)
{
	const enum event_class class = class_of(deed);
	const enum event_class charged = verdict->kind ? CLASS_FINDING : class;
	scoped_free char *text = sentence_of(deed->fields);

	if (text_equal(deed->event, "start"))
		timeline->start = time_of(deed->fields, 0);
	if (text_equal(deed->event, "repeated"))
		count_again(timeline, deed->fields);
	timeline->excused += verdict->excuse != NULL;
	if (!text || (text_equal(deed->event, "disconnect") && end_connection(timeline, deed)))
		return;
	/* A later run numbers its connections anew. */
	if (text_equal(deed->event, "connect") &&
	    id_map_get(&timeline->connections, connection_of(deed)))
		id_map_remove(&timeline->connections, connection_of(deed));
	if (timeline->kept[charged].count == classes[charged].most ||
	    timeline->kept[charged].bytes > classes[charged].most * BYTES_PER_EVENT) {
		timeline->left_out++;
		return;
	}
	timeline->kept[charged].count++;
	timeline->kept[charged].bytes += strlen(text);

	const struct moment moment = {
		.line = deed->line,
		.time = time_of(deed->fields, timeline->start) - timeline->start,
		.pid = field_number(deed->fields, "pid"),
		.count = 1,
		.process = deed->process ? deed->process->number : 0,
		.class = class,
		.is_request = text_equal(deed->event, "request"),
		.finding = verdict->kind,
		.excuse = verdict->excuse,
		.text = move_pointer(&text),
	};

	keep(timeline, deed, &moment);
}

void timeline_free(struct timeline *timeline)
{
	vector_for_each(moment, &timeline->moments)
		free(moment->text);
	vector_clear(&timeline->moments);
	id_map_free(&timeline->connections);
}
