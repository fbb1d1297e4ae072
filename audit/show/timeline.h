/* The events that are kept to be shown, in their order. */
#pragma once

#include "audit/findings/rules.h"

/* Each has a cap of its own, so that a flood of one cannot keep out another. */
enum event_class {
	CLASS_FILE,
	CLASS_PROCESS,
	CLASS_NETWORK,
	CLASS_OTHER,
	CLASS_FINDING,
	EVENT_CLASSES,
};

/* Its texts are fit to be shown. */
struct moment {
	uint64_t line;
	int64_t time; /* milliseconds since the start of its run */
	json_int_t pid;
	json_int_t count;	/* how often it happened */
	size_t process;		/* its number in the list, or 0 */
	enum event_class class; /* by its subject, so never CLASS_FINDING */
	bool is_request;
	enum finding_kind finding;
	const char *excuse;
	char *text;
};

/* Starts zeroed, but for the seed of `connections`. */
struct timeline {
	VECTOR(struct moment) moments;
	struct id_map connections; /* the line of each that is open, by its number */
	int64_t start;
	uint64_t left_out;
	uint64_t excused;
	struct {
		size_t count;
		size_t bytes;
	} kept[EVENT_CLASSES];
};

void timeline_add(struct timeline *timeline, const struct deed *deed,
		  const struct verdict *verdict);

/* NULL if that line was not kept. */
struct moment *timeline_find(const struct timeline *timeline, uint64_t line);

const char *event_class_name(enum event_class class);

void timeline_free(struct timeline *timeline);
