/*
 * An apply as a list of steps that can be taken again after any interruption. It is stored in
 * `apply/` in the sandbox's directory, under the name of the phase that it has reached.
 * docs/review.md has the layout.
 */
#pragma once

#include "review/git_plan.h"
#include "review/stamps.h"

#define APPLY_DIRECTORY "apply"

enum phase {
	PHASE_STAGING, /* only the stages are written, so it can still be called off */
	PHASE_REMOVING,
	PHASE_PLACING,
	PHASE_FINISHING,
	PHASE_RECALLING, /* from here on, the apply has been given up; see rollback.c */
	PHASE_RESTORING,
	PHASES,
};

enum step_kind {
	STEP_DIRECTORY, /* one that changes, or in which names do; it is made if need be */
	STEP_REMOVE,
	STEP_TAKE, /* moves a file of the host's into the stage */
	STEP_PUT,
	STEP_PUT_GITS, /* as STEP_PUT, but last, and it gives way to a change on the host */
	STEP_KINDS,
};

struct step {
	enum step_kind kind;
	uint32_t stage;
	uint64_t number; /* the file's name in the stage; 0 for a directory that is not staged */
	mode_t mode;	 /* what a directory or a taken file is to have; 0 for no change */
	bool under_acl;	 /* a new directory, whose parent's default ACL narrows `mode` */
	struct write_order order;
	struct baseline expected;
	char *path;
	char *fallback; /* where a ref goes if the host's has moved */

	/* What is to be staged. These are not stored. */
	struct delta *delta;
	const char *text;
	const struct delta *model; /* the host's directory that it inherits from */
};

struct plan {
	enum phase phase;
	/* Directories in the project, one for each mount, since files are renamed into place. */
	struct text_list stages;
	char *saved;
	bool in_bulk; /* syncs whole file systems, not each file */
	struct step *steps;
	size_t count;
};

#define scoped_plan __attribute__((cleanup(plan_free))) struct plan

#define for_each_step(each, plan) \
	for (struct step *each = (plan)->steps; each != (plan)->steps + (plan)->count; each++)

int plan_make(struct review *review, const struct git_plan *git, struct plan *out);
void plan_free(struct plan *plan);

/* `apply` is that directory. A plan is stored once, in its first phase. */
int plan_store(const struct plan *plan, struct host_fd apply);
int plan_enter(struct plan *plan, struct host_fd apply, enum phase phase);
int plan_advance(struct plan *plan, struct host_fd apply);
/* -ENOENT means that there is none, -EPROTONOSUPPORT a newer format, and -EBADMSG damage. */
int plan_load(struct host_fd apply, struct plan *out);
