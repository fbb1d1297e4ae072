/* All that is shown of a log. It is read once, so it may come from a pipe. */
#pragma once

#include "audit/show/timeline.h"
#include "cli/log_reader.h"

/* Starts zeroed, but for what its reader needs, and `last_line`. Its texts are fit to be shown. */
struct story {
	struct log_reader reader;
	/* If not 0, reading stops after this line, and only the findings of its run are kept. */
	uint64_t last_line;

	char *name;    /* of the file */
	char *command; /* of the latest run */
	char *started; /* its time */
	char *ending;  /* NULL if it has no exit */
	char *flaw;    /* NULL if the log is whole */
	bool is_old;   /* it has a run of cordon 0.1.0, which logged no attempts */
	struct findings findings;
	struct processes processes;
	struct timeline timeline;

	/* For the rules, and not fit to be shown. */
	char *target;
	char *sandbox;
	struct memory memory;
};

#define scoped_story __attribute__((cleanup(story_free))) struct story

/* It fails only if the file cannot be read, or does not start as a log. */
int story_read(struct story *story, const char *path, struct problem *problem);

/* Adds a sentence for each thing that the story lacks. */
void story_caveats(const struct story *story, struct text_list *caveats);

void story_free(struct story *story);
