/*
 * How a sandbox differs from the host as it is now, path by path.
 *
 * collect.c makes the list, in the order of a walk with each directory before what is in it, at a
 * cost that follows the changes and not the tree. classify.c then says what each path is, and for
 * `apply`, select.c and git_plan.c what becomes of it. Nothing here writes to the host.
 */
#pragma once

#include "policy/risk/git_roles.h"
#include "review/outside.h"
#include "review/withheld.h"
#include "state/damage.h"

enum fate {
	FATE_KEEP, /* stays in the sandbox */
	FATE_APPLY,
	FATE_DROP, /* the host's version stands, and the sandbox sees that from now on */
};

/* The old name of a file that the guest has renamed, where the host has nothing any more. */
struct lost_source {
	struct baseline baseline;
	char *path;
};

struct delta {
	struct delta *parent; /* NULL for the target, and for a linked repository */
	char *path;
	const char *name;
	char *label;	/* relative to the target; a linked repository is `.git` */
	char *namesake; /* the path that stands for the host's file of this name; see case_folding.h
			 */
	size_t index;
	size_t end; /* the index after everything in it */

	struct baseline host;	   /* mode 0: nothing */
	struct baseline *baseline; /* the version that the change was made from, if any */
	struct merged_file guest;
	struct merged_file base; /* what the guest's change was made from; see base.h */
	/* In a paused sandbox: the guest's file, if that must stay although it is no change. */
	struct layer_node *held;
	struct merged_file arriving; /* if it has a mode, `apply` brings this in place of `guest` */
	/* If it has a mode, only a part arrives, and the change stays with this for its base. */
	struct merged_file base_of_rest;
	struct delta *from; /* the guest moved the file here from there */
	struct delta *to;
	struct lost_source *lost_source;
	struct delta *repository; /* the git directory that it is, or lies in */

	/* If it is an agent's own, the directory that this lies in; see bookkeeping.h. */
	const struct delta *bookkeeping;

	/* Each is a reason, or NULL. No option overrides a refusal. */
	const char *conflict;
	const char *risk;
	const char *refusal;
	const char *misfit; /* a refusal by the project's file system; only `apply` finds these */
	char *own_reason;   /* the text of one of those, if it is not static */

	enum copy_state copy;
	enum role role;
	enum fate fate;
	bool differs;	     /* else it is a directory on the way to something that does */
	bool host_changed;   /* its content is no longer the base */
	bool has_markers;    /* its conflict is that it still has those of a sync */
	bool host_is_shared; /* the host's file has several names */
	bool has_stand_in;   /* guests had one of --dotenv for the host's file */
	bool ignored;
	bool excluded;
	bool is_allowed;      /* by --allow-risky */
	bool is_worktree;     /* it is bookkeeping, and a worktree or a part of one */
	bool is_doubtful;     /* damage may have caused it; see doubt.h */
	bool is_named;	      /* it is doubtful, and the operator has given its path */
	bool merges_settings; /* see config_merge.h */
	bool saves;	      /* a copy of the host's file is kept when it is replaced */
};

struct review {
	struct sandbox *sandbox;
	struct problem *problem;
	struct merged_tree merged;
	const char *
		since; /* the checkpoint that the list compares with in place of the host, if any */
	char *state_path;
	const char *workspace; /* the directory for temporary files; see monitor.h */
	struct delta **deltas;
	size_t count;
	size_t capacity;
	size_t bytes;
	size_t specials;     /* FIFOs and sockets that the guest made */
	struct id_map twins; /* node id -> the path, owned, at which the host has the same file */
	struct outside outside;
	struct damage damage;
	size_t id_size; /* of the ids in a patch; 0 until one is needed */
};

#define scoped_review __attribute__((cleanup(review_close))) struct review

#define for_each_delta_in(each, review, first, last)                         \
	for (struct delta **each##_slot = (review)->deltas + (first), *each; \
	     each##_slot < (review)->deltas + (last) && (each = *each##_slot); each##_slot++)
#define for_each_delta(each, review) for_each_delta_in(each, review, 0, (review)->count)
#define for_each_delta_below(each, review, top) \
	for_each_delta_in(each, review, (top)->index + 1, (top)->end)

/* Reads the layer. `sandbox` and `problem` are borrowed. The caller closes `out` in any case. */
int review_open(struct sandbox *sandbox, struct problem *problem, struct review *out);
void review_close(struct review *review);

/* Makes and classifies the list, and looks for work outside the target. */
int review_compare(struct review *review);
/* The same anew, after the layer has been edited. No pointer to a delta stays valid. */
int review_compare_again(struct review *review);

/* Takes ownership of `delta`, which has its path, even if the list has become too long. */
int review_append(struct review *review, struct delta *delta);
void review_drop_last(struct review *review);
int review_collect(struct review *review);
void review_classify(struct review *review);

/* Sets the problem to "cannot VERB 'PATH'" and the cause, and returns `err`. */
int review_fail(struct review *review, int err, const char *verb, const char *path);

/* Whether a path of the host lies in the target or its linked repository. */
bool review_covers(const struct review *review, const char *path);

struct delta *delta_find(const struct review *review, const char *path);
void delta_free(struct delta *delta);

/* The bits of a mode that are carried over. */
static inline mode_t carried_mode(mode_t mode)
{
	return mode & (S_IFMT | ACCESSPERMS | (S_ISDIR(mode) ? S_ISVTX : 0));
}

/* The git directory, in its place on the host, whose snapshot this is a part of; or NULL. */
const struct delta *delta_snapshot(const struct delta *delta);

/* The nearest path above it at which the host has something. */
const struct delta *delta_on_host_above(const struct delta *delta);
/* Drops the change. Removed directories come back if the host's file needs them to show. */
void delta_follow_host(struct delta *delta);

/* A directory that only comes or goes with what is in it. */
bool delta_is_implied(const struct delta *delta);
/* Whether it is a change in its own right, to be listed and counted. A rename's source is not. */
bool delta_is_listed(const struct delta *delta);
/* The other end, if one path is new, the other is gone and the guest moved the file. */
struct delta *delta_partner(const struct delta *delta);
/* Whether it is one of the files that Git keeps by itself, and that cannot make it run anything. */
bool delta_is_gits(const struct delta *delta);
/* Whether the guest was kept from reading either version. */
bool delta_is_withheld(const struct delta *delta);
/* 'A', 'M', 'D', 'T' or 'R', as in `git diff --name-status`. */
char delta_status(const struct delta *delta);
/* The old name of an 'R', and else itself. */
const struct delta *delta_source(const struct delta *delta);
/* The host's version, in the form of the guest's. It borrows the path. */
struct merged_file delta_host_side(const struct delta *delta);
