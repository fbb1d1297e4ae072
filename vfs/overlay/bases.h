/*
 * What each change to the project was made from. The entry's baseline says which version of the
 * host's file that is, and a backing file keeps its content, the base.
 *
 * For a write in place, it is the version that was copied up. A file that is replaced whole may be
 * made from what a guest read long before. If any guest has read an older version, and the writer
 * is not known to have read this one, the older is taken for the base. Its content is gone, so the
 * change will be a conflict.
 */
#pragma once

#include "vfs/tree/tree.h"

struct base_request {
	struct entry *entry;
	pid_t writer; /* the process that replaces or removes the file; 0 if its content lives on */
	uint64_t copy; /* the backing file that has just been filled from the host's file, or 0 */
	bool is_removal;
	bool is_metacopy; /* the content stays the host's, so no base is kept yet */
};

/* Once the journal has been read, and the quota started. */
int bases_start(void);

/* For a node that has been read: a copy can share its backing file with the base at its origin. */
void bases_note_sharing(struct node *node);

/* Comes before a name changes, once its directory has an id. Needs `vfs.changes`. */
int bases_take(const struct base_request *request);

/* Before a metacopy gets the backing file `copy`, which is then its base. Needs `vfs.changes`. */
void bases_renew(struct node *node, const struct statx *original, uint64_t copy);

/* For a name that shows what is below again. Needs `vfs.changes`. */
void bases_forget(struct entry *entry);

/* The next four must not be called under `vfs.changes`. */

/* After a process has opened a regular file. */
void bases_note_open(pid_t process, struct node *node, int flags);
/* After it was opened ahead. Returns false if it matters who reads it, since an older one was. */
bool bases_note_guess(struct node *node);

/* Before a copy is opened for writing: a base that shares its backing file gets one of its own. */
void bases_unshare(struct node *node);

/* Before a guest gets the content of a host's file, which has this ctime. */
void bases_outwait_tick(struct node *node, struct timespec changed);
