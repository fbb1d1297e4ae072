/*
 * One repository three times: as the host has it, as the guest has it, and as it was when the
 * guest's snapshot was taken. Without a snapshot, the base is the host's side.
 */
#pragma once

#include "review/index.h"
#include "review/refs.h"

enum side {
	SIDE_BASE,
	SIDE_HOST,
	SIDE_GUEST,
	SIDES,
};

/* Starts zeroed, and must not move once it is open. */
struct git_sides {
	struct objects *objects;
	struct merged_file directory[SIDES]; /* these borrow from the delta */
	struct refs refs[SIDES];
};

#define scoped_git_sides __attribute__((cleanup(git_sides_close))) struct git_sides

/* What HEAD says on each side, and the commit that it leads to. Any may be NULL. */
struct heads {
	char *value[SIDES];
	char *id[SIDES];
	bool lacks_hosts_staged; /* the guest's index has lost it in an abandoned merge */
};

#define scoped_heads __attribute__((cleanup(heads_free))) struct heads

int git_sides_open(struct review *review, const struct delta *repository, struct objects *objects,
		   struct git_sides *out);
void git_sides_close(struct git_sides *sides);

/* `git_dir` is "" for the repository's own, and else like "worktrees/NAME/". */
struct heads git_sides_heads(const struct git_sides *sides, const char *git_dir);
void heads_free(struct heads *heads);

/* -ENODATA means that it is a base, which has not been kept. */
int git_sides_index(const struct git_sides *sides, enum side side, const char *git_dir,
		    git_index **out);

/* Adds each `git_dir` of the host's. The repository's own is the first. */
void git_sides_list_git_dirs(const struct git_sides *sides, struct text_list *git_dirs);

/* Whether a sync has left a merge in progress there, and the guest has ended it with no commit. */
bool git_sides_abandoned_merge(const struct git_sides *sides, const struct delta *repository,
			       const char *git_dir);

/* Whether Git is in the middle of an operation there, which has its own notes on where HEAD was. */
bool git_sides_is_midway(const struct git_sides *sides, enum side side, const char *git_dir);

/* Whether the commit that the snapshot was taken at is gone, as after the host's `git gc`. */
bool git_sides_lack_base(const struct git_sides *sides);

/* What to tell the operator when a sandbox's commits cannot be used. The caller frees it. */
char *git_sides_describe_loss(const struct git_sides *sides, const char *sandbox,
			      const char *repository);

/* For values of refs, of which NULL is none. */
bool same_or_none(const char *left, const char *right);

/* Whether the host, or the guest, has another branch or commit checked out than the base. */
bool heads_moved(const struct heads *heads, enum side side);

/*
 * The guest's working tree shows the files of the host's branch, so its HEAD has to go there too.
 * A guest that has left its own branch stays where it is, as long as the host's files do.
 */
bool heads_go_with_host(const struct heads *heads);
