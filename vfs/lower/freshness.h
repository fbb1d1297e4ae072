/*
 * How long an answer from the host is believed.
 *
 * A quiet sandbox believes none, and so holds no inotify instance and needs no timer. One that has
 * become busy watches each directory before it asks about it, and an event ends the answers that it
 * concerns. Answers also expire, a whole generation at a time:
 *
 *   - Unwatched ones at every exec and every call of a shell, and after a tenth of a second.
 *   - Watched ones at every `cordon exec`, and after 0.8 seconds. That is for what a directory's
 *     watch does not hear: a mount, a write to a mapping, a new hard link elsewhere.
 */
#pragma once

#include "vfs/tree/tree.h"

/* Taken before the host is asked, so that it accounts for whatever happens during the question. */
struct lease {
	uint64_t expires; /* see cache_is_current(); 0 if the answer is not to be kept */
	uint64_t expires_unwatched;
	unsigned edits;
};

void freshness_start(void);
/* Makes the sandbox a quiet one. Without this, an exit would wait for the watches to go. */
void freshness_rest(void);
/* Forgets the directories that `keep` refuses, before they are freed. */
void freshness_retain(bool (*keep)(void *node));

/* Takes in the edits that the host has finished. The caller holds no directory's or node's lock. */
void freshness_catch_up(void);

/* The same before a guest's path is resolved. Each call of a shell counts as an exec here. */
void freshness_begin_walk(const struct vfs_caller *caller);

/*
 * Comes before a question to the host about a name. `directory` is locked, or NULL if there is none
 * to watch. Returns whether it has a new watch.
 */
bool freshness_watch(struct node *directory);

/* For a directory's names and attributes. With NULL or another file, it is an unwatched lease. */
struct lease freshness_lease(const struct node *directory);

/*
 * Whether the host has changed the file in the last two seconds, while the sandbox ran. It may well
 * do so again, and a guest that reads the look-up cache can be ahead of the event.
 */
bool freshness_is_recent_edit(const struct statx *status);

/* Whether any edit of the host's has been noticed since the lease was taken. */
bool freshness_edited_since(const struct lease *lease);

/* The host has changed the name, or its file. The caller holds its directory's lock. */
void freshness_expire(struct entry *entry);
/* Ends what is known of a directory's attributes and of all its names. */
void freshness_expire_directory(struct node *node);
