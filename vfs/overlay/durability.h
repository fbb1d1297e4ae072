/*
 * What survives a power cut. Nothing is synced until a guest asks, so the journal and the backing
 * files reach the disk in any order. Two rules make that safe.
 *
 * A record that depends on unsynced data, such as that of a copy, carries an expectation: enough to
 * tell afterwards that the data was lost. layer/recovery.c then ends the journal before that
 * record. A sync writes all expected data first and then a mark, which ends every expectation.
 *
 * A backing file that the journal on the disk may still name is removed only after a sync.
 *
 * Unless it says otherwise, each function needs `vfs.changes`.
 */
#pragma once

#include "vfs/tree/tree.h"

static inline bool durability_is_expected(const struct node_state *state)
{
	return state_is_expected(state, vfs.journal.last_mark);
}

/* A frame has been written at this time. */
void durability_note_change(time_t time);

/* For a change that is about to be committed, and needs the backing file to be like this. */
void durability_expect(struct node_state *state, uint64_t size, bool dense);
/* For a new file that no record depends on, but that the next sync is to write out too. */
void durability_include(uint64_t backing);

/* For a change that gives the file the name of another. */
void durability_expect_as_it_is(const struct node *node, struct node_state *state);
/* Whether any file is expected. Not under `vfs.changes`. */
bool durability_expects_any(void);
/* Syncs if Linux would have written this expected file out by now. Returns whether it has. */
bool durability_sync_if_old(const struct node_state *state);

/* Takes a backing file that no name leads to, and returns true, if it cannot be removed yet. */
bool durability_defer_removal(uint64_t backing);
/* For when the journal on the disk names none of those files. */
void durability_remove_deferred(void);

/* Syncs, if too much is waiting for that. */
void durability_limit_backlog(void);

/* Makes every name and every expectation durable. Without a journal, only the files are synced. */
int durability_sync(void);

/* At the end of a run, when no guest can write any more. Adds to the journal's pending frame. */
void durability_finish(void);

/* While the journal is replayed: a node is about to get `state`, or a mark has been read. */
void durability_replay_state(const struct node_state *before, struct node_state *state);
void durability_replay_mark(void);
