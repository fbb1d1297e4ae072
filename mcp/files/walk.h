/* Goes over a tree in the order of its names, for a listing or a search. It follows no link. */
#pragma once

#include "mcp/files/ignore.h"
#include "mcp/files/operations.h"
#include "mcp/files/tracked.h"
#include "protocol/file_tools.h"

struct found {
	const char *path; /* as the model would write it */
	mode_t type;
	bool is_ignored;
};

struct walk {
	struct operation *operation;
	void (*visit)(struct walk *walk, const struct found *found);
	void *self;
	uint32_t depth; /* how many levels to visit */
	uint32_t flags;
	struct globs globs; /* if there are any, only what one covers is visited */
	bool is_negated;    /* then only what none covers */
	bool has_wanted;
	bool shows_ignored; /* as entries of their own, so that they need no note */
	unsigned passed_over;
	char *passed_over_names;
	size_t project_length; /* as `start_length`, or 0 if the start is not below the project */
	struct ignore_rules ignored;
	struct tracked *tracked; /* of the repository that the walk is in */
	bool wants_only_tracked; /* inside a directory that is ignored but for those */
	size_t start_length;	 /* of the real path of the start, with a slash */
	unsigned skipped;
	bool is_over;
};

/* Takes the glob and the flags from the request. */
int walk_prepare(struct walk *walk);
/* A start that is no directory is itself visited, through any link. */
int walk_run(struct walk *walk);

/* Adds to the answer, and ends the walk once that is full. */
void walk_record(struct walk *walk, enum file_record_kind kind, const char *path, uint64_t number,
		 const char *text, size_t size);
/* Tells the model that something was not looked at, and why. */
void walk_skip(struct walk *walk, const char *path, const char *reason);
/* Whether there is time and room left. */
bool walk_goes_on(struct walk *walk);
