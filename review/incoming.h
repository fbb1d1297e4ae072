/*
 * What an apply brings into a repository, beside the working tree: commits, tags, refs and what is
 * staged. `diff` shows it and `apply` stops at its risks, so both go by one account. git_scan.h has
 * the walk that fills it.
 */
#pragma once

#include <git2.h>
#include <time.h>

#include "review/git_bytes.h"
#include "review/select.h"

/* A file as a tree or an index has it. Starts zeroed, which is none. */
struct git_version {
	git_oid id;
	mode_t mode;
	uint64_t size;
	struct full_id lfs;  /* unless zero, the size and the bytes are those of this LFS object */
	char *bytes;	     /* only if content is loaded, and the change is shown */
	const char *unshown; /* why there can be no bytes */
};

struct git_change {
	char *label;
	struct git_version before;
	struct git_version after;
	const char *risk;
	bool chosen;	      /* by the operator's paths and excludes */
	bool excluded;	      /* it arrives all the same: a commit is taken whole */
	bool repeats;	      /* the working tree's patch or an earlier change shows the same */
	bool stands_for_path; /* in a listing that has one line for each, and none for it so far */
};

enum source_kind {
	SOURCE_COMMIT,
	SOURCE_TAG,
	SOURCE_OBJECT, /* a tree or a blob that a ref leads straight to */
	SOURCE_REF,    /* has the changes that no new commit accounts for */
	SOURCE_INDEX,
};

struct git_source {
	enum source_kind kind;
	const struct delta *git_dir;
	char *name; /* the ref, or the file in the git directory, that leads to it */
	/* Any of these may be NULL. */
	char *value; /* an id, or what a symbolic ref says */
	char *old_value;
	char *author;
	char *message;
	bool chosen;
	struct git_change *changes;
	size_t count;
};

/* A reason to stop, beyond those of the deltas. */
struct git_risk {
	char *label;
	const char *reason;
	bool is_gap; /* something arrives there that cannot be shown */
};

struct incoming {
	const struct choice *choice;
	bool loads_content;
	struct git_source *sources;
	size_t count;
	struct git_risk *risks;
	size_t risk_count;

	/* These are against the limits in git_scan.h, for all repositories together. */
	uint64_t bytes_read;
	uint64_t bytes_kept;
	uint64_t bytes_loaded;
	uint64_t bytes_compared;
	size_t commits;
	size_t changes;
	clock_t started;
	struct id_map noted; /* a set, for text_set_add() */
};

#define for_each_source(each, incoming)                     \
	for (struct git_source *each = (incoming)->sources; \
	     each != (incoming)->sources + (incoming)->count; each++)
#define for_each_change(each, source)                     \
	for (struct git_change *each = (source)->changes; \
	     each != (source)->changes + (source)->count; each++)

/* `choice` is borrowed. */
struct incoming incoming_make(const struct review *review, const struct choice *choice,
			      bool loads_content);
/* Whether finding them has taken too much of the processor. An object's size says little of that.
 */
bool incoming_is_late(const struct incoming *incoming);

/* The result lasts until the next is added. */
struct git_source *incoming_add_source(struct incoming *incoming, enum source_kind kind,
				       const struct delta *git_dir, const char *name);
/* Each label is noted once. */
void incoming_add_risk(struct incoming *incoming, const char *label, const char *reason,
		       bool is_gap);
void incoming_free(struct incoming *incoming);

/* Whether a change arrives at or below this label. */
bool incoming_touches(const struct incoming *incoming, const char *label);
/* 'A', 'M', 'D' or 'T'. */
char git_change_status(const struct git_change *change);

/* Sets of ids and of texts. Adding returns whether the member is new. */
bool id_set_add(struct id_map *set, const git_oid *id);
bool id_set_has(const struct id_map *set, const git_oid *id);
bool text_set_add(struct id_map *set, const char *text);
