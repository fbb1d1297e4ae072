/*
 * Finds what arrives in one repository. git_scan.c takes each name that arrives, git_scan_commits.c
 * follows it through the new commits, git_scan_trees.c and git_scan_index.c find the files that
 * differ, and git_scan_change.c judges each.
 *
 * All of it is the guest's data, so the work has limits. What lies beyond them, or cannot be read,
 * is a gap, which `diff` names and which stops `apply`.
 */
#pragma once

#include "base/glob.h"
#include "review/git_plan.h"

enum {
	SCAN_MOST_COMMITS = 10000,
	SCAN_MOST_CHANGES = 100000,
	SCAN_BYTES_READ = 512 << 20,   /* of commits, tags and trees */
	SCAN_BYTES_KEPT = 64 << 20,    /* of paths and messages */
	SCAN_BYTES_LOADED = 256 << 20, /* of content; beyond this, a path is only named */
	SCAN_BYTES_COMPARED = 1 << 30, /* of the working tree; beyond this, changes are repeated */
	/* What each object or ref costs at least, so that many small ones reach a limit too. */
	SCAN_OBJECT_OVERHEAD = 256,
};

/* A git directory, and the working tree by which the paths in it are named and judged. */
struct worktree {
	const struct delta *git_dir;
	char *path; /* the target, for one that lies elsewhere */
	bool is_in_target;
	char *risk_top;
	struct text_list hooks;
	char *host_id; /* of HEAD; may be NULL */
	char *guest_id;
	git_tree *host_tree; /* may be NULL */
};

struct git_scan {
	struct review *review;
	struct incoming *incoming;
	const struct delta *repository;
	struct objects *objects;
	struct refs *host; /* NULL for a new repository */
	struct refs *guest;
	const struct worktree *worktree;
	struct globs excludes;

	struct id_map visited; /* commits and tags */
	struct id_map withheld;
	bool store_is_withheld;
	bool has_lfs;

	/* The commits that the host's refs lead to, as far as they have been followed. */
	struct id_map reached;
	struct wire_writer frontier;
	size_t followed;
	bool has_all_tips;
};

/* Two trees, and which of their differences matter. */
struct comparison {
	git_repository *store; /* of the later tree */
	bool only_unseen;      /* passes over a version that an earlier change has brought */
	bool (*skips)(const struct comparison *comparison, const char *path,
		      const struct git_change *change);
	void *self;
};

/*
 * For a repository whose files have their fates. `merger->host` is NULL if the host has none there.
 * The plan's updates from `first_update` on are the repository's.
 */
void scan_repository(const struct merger *merger, size_t first_update);

/* Notes that something which `name`, in the repository, holds cannot be shown. */
void scan_gap(struct git_scan *scan, const char *name, const char *reason);
/* Returns false, after noting a gap, once a limit is reached. */
bool scan_spend(struct git_scan *scan, uint64_t bytes_read, uint64_t bytes_kept);
/* NULL after noting a gap. The caller frees it. */
git_object *scan_read(struct git_scan *scan, git_repository *store, const git_oid *id,
		      git_object_t type);
struct git_source *scan_add_source(struct git_scan *scan, enum source_kind kind, const char *name);

/* Adds the tags and commits that `id` leads to and the host's refs do not, oldest first. */
void scan_follow(struct git_scan *scan, const char *name, const git_oid *id);
/* The same for a value, which may be NULL or symbolic. */
void scan_follow_value(struct git_scan *scan, const char *name, const char *value);
/* A log, and the heads that only remember, are of note for what the host has never had. */
void scan_follow_remembered(struct git_scan *scan, const char *name, const char *word);
void scan_take_head(struct git_scan *scan, const char *name);
/* What the worktree's stack of reftables gains, and all that it has if it arrives as it is. */
void scan_table_edits(struct git_scan *scan, const struct merger *merger);
void scan_whole_stack(struct git_scan *scan);
/* Adds a ref, with whatever else differs between its values. `before` may be NULL. */
void scan_ref(struct git_scan *scan, const char *name, const char *before, const char *after);

/* These add to the last source. Either id may be NULL, for no tree. */
void scan_trees(struct git_scan *scan, const struct comparison *comparison, const git_oid *before,
		const git_oid *after);
/* `change` has its versions' ids and modes, and any risk that its directory gives it. */
void scan_change(struct git_scan *scan, const struct comparison *comparison, const char *path,
		 struct git_change change);

void scan_index(struct git_scan *scan, const struct delta *index);
/* Finds which of the host's objects the guest was kept from reading. */
void scan_find_withheld(struct git_scan *scan);

/* What the tree has at the path. `tree` may be NULL. */
struct git_version version_in_tree(const git_tree *tree, const char *path);
bool same_version(const struct git_version *left, const struct git_version *right);

extern const char gap_too_much[];
