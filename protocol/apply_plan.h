/*
 * An apply as a list of steps that can be taken again after any interruption. cordon-review makes
 * it, and cordon-write checks it, completes it, stores it and carries it out.
 */
#pragma once

#include <sys/stat.h>

#include "base/text.h"
#include "base/vector.h"
#include "base/wire.h"

enum step_kind {
	STEP_DIRECTORY, /* one that changes, or in which names do; it is made if need be */
	STEP_REMOVE,
	STEP_TAKE, /* moves a file of the host's into the stage, for the put of the same number */
	STEP_PUT,
	STEP_PUT_GITS,	  /* as STEP_PUT, but later, and it gives way to a change on the host */
	STEP_REMOVE_GITS, /* as STEP_REMOVE, but last, and it gives way too */
	STEP_KINDS,
};

/* Enough of a file's status to tell that nothing was written to it. A mode of 0 is no file. */
struct identity {
	mode_t mode;
	uint64_t inode;
	uint64_t size;
	struct timespec mtime;
};

/* When a guest wrote a file. Zeroed, it is that of a file that is to keep its time. */
struct write_order {
	uint64_t time;	 /* nanoseconds */
	uint64_t serial; /* tells apart the files of one tick of the clock */
};

/* What a new file is made from. A mode of 0 is nothing. */
struct source {
	mode_t mode;
	uint64_t size;
	struct timespec mtime;
	char *path; /* of a regular file that has the content */
	char *text; /* in place of that: a link's text, or the content itself */
};

/* It owns its strings, and all but `path` may be NULL. */
struct step {
	enum step_kind kind;
	uint32_t stage;
	uint64_t number; /* the file's name in the stage; 0 for a directory that is not staged */
	mode_t mode;	 /* what a directory or a taken file is to have; 0 for no change */
	struct write_order order;
	struct identity expected;
	char *path;
	struct source source;
	uint64_t link_group;   /* the puts that share one other than 0 become hard links */
	char *twin;	       /* a file of the host's that it becomes a hard link to, if it can */
	char *model_file;      /* the host's file whose attributes it takes over */
	char *model_directory; /* the host's directory that it inherits from */
	bool saves;	       /* a copy of the host's file goes to saved/ */
	/* Of a ref, which is then compared by its value: "" if the host has no such ref. */
	char *old_value;
	char *fallback; /* where a ref goes if the host's has moved */
	char *head;	/* of an index: a note for `undo`; see review/undo_head.h */

	/* cordon-write fills in the rest, whatever it was given. */
	bool under_acl;	      /* a new directory, whose parent's default ACL narrows `mode` */
	bool had_other_names; /* the file that it replaces or removes */
	uint8_t role;	      /* an `enum role` */
	char *git_dir;	      /* the one that it lies in, if the host had that before */
	struct identity arrived;
	uint64_t fingerprint; /* of the content that arrived, or 0 */
};

/* Starts zeroed, and owns its strings. */
struct plan {
	/* Directories of the project, one for each mount, since files are renamed into place. */
	struct text_list grounds;
	char *summary;		 /* such as "2 added", for the operator */
	struct text_list merges; /* notes for `undo`; see review/undo_merge.h */
	VECTOR_FIELDS(struct step);

	/* cordon-write fills in the rest, whatever it was given. */
	struct text_list stages; /* one for each ground */
	char *saved;
	char *sandbox; /* its name */
	char *target;
	char *undoes; /* the path of the history's entry that it takes back, or NULL */
	bool in_bulk; /* syncs whole file systems, not each file */
};

#define PLAN_BYTES ((size_t)2 << 30)

#define scoped_plan __attribute__((cleanup(plan_free))) struct plan
#define for_each_step(each, plan) vector_for_each(each, plan)

/* The result lasts until the next step is added. */
struct step *plan_add(struct plan *plan, enum step_kind kind, const char *path);
void plan_free(struct plan *plan);

void apply_plan_encode(const struct plan *plan, struct wire_writer *out);
/* -EPROTONOSUPPORT means a newer format, and -EBADMSG damage. The caller frees `out` anyway. */
int apply_plan_decode(const void *bytes, size_t size, struct plan *out);

void source_encode(const struct source *source, struct wire_writer *out);
struct source source_decode(struct wire_reader *in);
void source_free(struct source *source);

#define scoped_source __attribute__((cleanup(source_free))) struct source

/* A string that may be NULL. The caller frees what it gets. */
void wire_put_optional(struct wire_writer *out, const char *text);
char *wire_get_optional(struct wire_reader *in);
void wire_get_texts(struct wire_reader *in, struct text_list *out);

static inline bool step_puts(const struct step *step)
{
	return step->kind == STEP_PUT || step->kind == STEP_PUT_GITS;
}

static inline bool step_removes(const struct step *step)
{
	return step->kind == STEP_REMOVE || step->kind == STEP_REMOVE_GITS;
}
