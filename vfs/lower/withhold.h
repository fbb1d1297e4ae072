/*
 * Files that are withheld by default. The VFS only notices the candidates of protocol/candidates.h.
 * The launcher reads each, and answers whether guests get the file, a copy that stands in for it,
 * or nothing. Without an answer, they get nothing.
 *
 * A link named `.env` makes a secret of whatever it leads to. So before the first name in a
 * directory is served, the launcher is told if that directory holds a candidate.
 */
#pragma once

#include "vfs/tree/tree.h"

/* `channel` leads to the launcher; it is borrowed, and may be none. */
int withhold_create(struct vfs *vfs, const struct view *view, struct host_fd channel);
void withhold_destroy(struct vfs *vfs);
void withhold_free_node(struct vfs *vfs, struct node *node);

bool withhold_matches_name(const struct vfs *vfs, const char *name);
/* Whether guests get the host's file at `entry` as it is. */
bool withhold_shows(struct vfs *vfs, const struct entry *entry, const struct statx *status);

/*
 * Brings the verdict on a host's file up to date, and with it the node's size. Returns whether the
 * file is denied. The caller holds the node's lock.
 */
bool withhold_judge(struct vfs *vfs, struct node *node, const struct statx *status);
/* Whether guests read a copy, and whether that differs from the file. Under the same lock. */
bool withhold_has_copy(const struct node *node);
bool withhold_alters(struct node *node, uint64_t *host_size);

/*
 * As host_open(), but it opens the copy if there is one, and then sets `status` to the copy's
 * identity and size. -ESTALE means that the host has replaced the file.
 */
int withhold_open(struct vfs *vfs, struct node *node, struct host_pin pin, int flags,
		  struct host_file *out, struct statx *status);

/* Has the directory's links noted, unless they are. `recheck` asks the host whether it changed. */
void withhold_survey(struct vfs *vfs, struct node *directory, bool recheck);
/* If the directory has changed on the host, it will be surveyed again. */
void withhold_note_status(struct node *directory, const struct statx *status);
enum vfs_git_role withhold_git_role(const struct vfs_caller *caller, const struct node *directory);
/* Whether the name is that of a file which guests may not read. */
bool withhold_denies(struct vfs *vfs, struct node *directory, const char *name);
