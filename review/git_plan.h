/*
 * What of a guest's work in a git directory reaches the host's. Objects are only added, and refs
 * only move forward; commits that would otherwise be lost arrive under refs/cordon/. HEAD, the
 * index and the logs follow the guest only if that undoes nothing that the host has done.
 */
#pragma once

#include "review/git_sides.h"
#include "review/incoming.h"
#include "review/objects.h"
#include "review/refs.h"
#include "review/stash.h"

struct ref_update {
	const struct delta *repository;
	char *name;
	char *value;
	char *before;	  /* the host's value that the decision rests on, or NULL for none */
	bool is_in_table; /* and so no file of its own */
};

/* A new reftable, or the list that comes to name it. */
struct table_file {
	const struct delta *repository;
	char *path;
	char *content;	/* the path of a file in the workspace */
	char *before;	/* the list that it was made from; NULL for a table */
	bool is_rescue; /* see writer/ref_tables.h */
};

struct git_plan {
	struct ref_update *updates;
	size_t count;
	VECTOR(struct table_file) tables;
	struct text_list notes; /* for the operator */
	struct incoming incoming;
	struct ref_update branch; /* if it has a repository, no other ref there is set */
	bool is_preview;
};

#define scoped_git_plan __attribute__((cleanup(git_plan_free))) struct git_plan

/* Settles the fate of those of Git's own files that have been chosen. */
int git_plan_make(struct review *review, struct git_plan *out);
/*
 * The plan of an apply of everything, for a look: it needs no lock, and it checks no more objects
 * than it reads. `choice`, which is borrowed, says which incoming changes are to be shown. A
 * repository that cannot be read is a gap among them.
 */
void git_plan_preview(struct review *review, const struct choice *choice, bool loads_content,
		      struct git_plan *out);
/* Notes the paths that the operator left out, and that arrive in a commit or the index even so. */
void git_plan_note_excluded(struct git_plan *plan, const struct text_list *excludes);
void git_plan_free(struct git_plan *plan);

/* The rest is shared by git_plan.c, git_refs.c, git_heads.c, git_tables.c and the scan. */
struct merger {
	struct review *review;
	struct git_plan *plan;
	struct delta *repository;
	struct objects *objects;
	const struct git_sides *sides;
	struct refs *host;
	struct refs *guest;
	struct text_list names; /* of the refs that the guest may have changed, sorted */
	bool *updated;		/* for each of those */
	struct text_list rescued;
	unsigned next_rescue;
	struct stash_list stash;
	bool takes_stash; /* as that list, and not as an ordinary ref */
	VECTOR(struct ref_edit) table_edits;
	struct text_list table_texts; /* their names and values */
};

/* `first`, which may be NULL, gets refs/cordon/NAME if several refs need such a place. */
void merger_merge_refs(struct merger *merger, const char *first);
/* In place of that, for the plan's `branch`. */
void merger_add_branch(struct merger *merger);
bool merger_updates(const struct merger *merger, const char *name);
/* Takes back the update of this branch, whose commits are rescued instead. */
void merger_retract(struct merger *merger, const char *name);

/* `git_dir` is as for git_sides_heads(). Returns whether both sides have committed there. */
bool merger_merge_git_dir(struct merger *merger, const char *git_dir);

/* Where refs are in reftables, and HEAD of `git_dir` follows the guest's. */
void merger_take_table_heads(struct merger *merger, const char *git_dir);
/* Once all refs are settled there. The plan's updates from `first_update` on are the repository's.
 */
int merger_write_tables(struct merger *merger, size_t first_update);

/* Makes a copy of the file at `content` arrive in the place of the guest's. */
int git_plan_hold(struct merger *merger, const char *content, struct delta *delta);

/* Gives the commit a ref under refs/cordon/, unless it has one. `what` is the ref that it had. */
void merger_rescue(struct merger *merger, const char *what, const char *id);
/* Refuses the apply unless `value` is symbolic, or all that it leads to is there. */
bool merger_check_complete(struct merger *merger, const char *value);
/* Stops the apply at the whole repository. */
void merger_refuse(struct merger *merger, const char *reason);
__attribute__((format(printf, 2, 3))) void merger_note(struct merger *merger, const char *format,
						       ...);
