#include "vfs/overlay/durability.h"

#include <time.h>
#include <unistd.h>

#include "vfs/overlay/records.h"
#include "vfs/tree/tags.h"

enum {
	/* By then Linux writes data out unasked, and people count on that. */
	WRITEBACK_SECONDS = 30,
	MOST_BYTES_OF_ONE_REMOVED = 1 << 20,
	MOST_REMOVED_BYTES = 16 << 20,
	MOST_EXPECTED = 1 << 20,
	INODE_BYTES = 1 << 10,
};

/* What has happened since the journal was last synced. */
static struct unsynced {
	time_t since;	  /* the first change, or 0 */
	uint64_t last_id; /* higher numbers were given out after the sync */
	bool earlier_runs_are_synced;
	struct backing_list expected;
	struct backing_list removed; /* kept until the next sync */
	uint64_t removed_bytes;
} unsynced;

void durability_note_change(time_t time)
{
	if (!unsynced.since)
		unsynced.since = time;
}

static bool is_old(time_t moment)
{
	return labs(time(NULL) - moment) > WRITEBACK_SECONDS;
}

void durability_expect(struct node_state *state, uint64_t size, bool dense)
{
	if (!journal_enabled(&vfs.journal) || !state_has_own_content(*state))
		return;
	state->expected = (struct expectation){vfs.journal.size, time(NULL), size, dense};
	vector_push(&unsynced.expected, state->backing);
}

void durability_include(uint64_t backing)
{
	if (journal_enabled(&vfs.journal))
		vector_push(&unsynced.expected, backing);
}

static bool has_no_hole(uint64_t backing, uint64_t size)
{
	scoped_scratch_file file = {HOST_FD_NONE};

	return scratch_open(vfs.scratch, scratch_content(backing), O_RDONLY, &file) == 0 &&
	       lseek(file.fd.raw, 0, SEEK_HOLE) >= (off_t)size;
}

/* Returns whether the expectation has changed. */
static bool update_expectation(const struct node *node, struct node_state *state)
{
	struct expectation *expected = &state->expected;
	const struct expectation before = *expected;
	/* To lose recent data must not undo all that has happened since an old record. */
	const bool may_grow = !is_old(expected->time) && !(node->origin && expected->dense);
	struct statx status;

	if (scratch_stat(vfs.scratch, scratch_content(state->backing), &status) < 0)
		return false;
	if (status.stx_size < expected->size || may_grow)
		expected->size = status.stx_size;
	if (status.stx_blocks * S_BLKSIZE < expected->size)
		expected->dense = false;
	else if (expected->size > before.size)
		expected->dense = !node->origin && has_no_hole(state->backing, expected->size);
	return expected->size != before.size || expected->dense != before.dense;
}

void durability_expect_as_it_is(const struct node *node, struct node_state *state)
{
	if (!durability_is_expected(state))
		durability_expect(state, 0, false);
	if (durability_is_expected(state))
		update_expectation(node, state);
}

bool durability_expects_any(void)
{
	scoped_lock(&vfs.changes);
	return unsynced.expected.count > 0;
}

bool durability_sync_if_old(const struct node_state *state)
{
	return is_old(state->expected.time) && durability_sync() == 0;
}

bool durability_defer_removal(uint64_t backing)
{
	struct statx status;

	if (!journal_enabled(&vfs.journal) ||
	    (backing > unsynced.last_id && !(unsynced.since && is_old(unsynced.since))) ||
	    scratch_stat(vfs.scratch, scratch_content(backing), &status) < 0)
		return false;

	const uint64_t bytes = status.stx_blocks * S_BLKSIZE;

	/* The room that a large file takes must be free when unlink(2) returns. */
	unsynced.removed_bytes +=
		bytes > MOST_BYTES_OF_ONE_REMOVED ? MOST_REMOVED_BYTES : bytes + INODE_BYTES;
	return vector_push(&unsynced.removed, backing);
}

void durability_remove_deferred(void)
{
	vector_for_each(backing, &unsynced.removed)
		scratch_remove(vfs.scratch, scratch_content(*backing));
	vector_clear(&unsynced.removed);
	unsynced.removed_bytes = 0;
}

void durability_limit_backlog(void)
{
	/* On a full disk the sync may fail, and removing must work then most of all. */
	if ((unsynced.removed_bytes >= MOST_REMOVED_BYTES ||
	     unsynced.expected.count > MOST_EXPECTED) &&
	    durability_sync() < 0)
		durability_remove_deferred();
}

int durability_sync(void)
{
	const uint64_t last_id = vfs.last_id;
	int err = unsynced.earlier_runs_are_synced ? 0 : scratch_sync_sandbox(vfs.scratch);

	if (err == 0)
		err = scratch_sync_files(vfs.scratch, &unsynced.expected);
	if (err < 0)
		return err;
	vector_clear(&unsynced.expected);
	if (last_id != unsynced.last_id)
		err = (int)checked(fsync(vfs.scratch.data.raw));
	if (err == 0 && journal_enabled(&vfs.journal))
		err = journal_sync(&vfs.journal);
	if (err < 0)
		return err;
	durability_remove_deferred();
	unsynced = (struct unsynced){.last_id = last_id, .earlier_runs_are_synced = true};
	return 0;
}

int vfs_sync(void)
{
	scoped_session();
	scoped_lock(&vfs.changes);
	return journal_enabled(&vfs.journal) ? durability_sync() : 0;
}

/* A file that is open can be written unseen, so it never counts as flushed. */
static void list_unflushed(struct backing_list *out)
{
	for_each_node(node) {
		scoped_lock(&node->lock);

		const uint64_t backing = node->state.backing;

		if (!state_has_own_content(node->state) || node->overlay.flushed)
			continue;
		vector_push(out, backing);
		node->overlay.flushed = !tag_in_use(scratch_content(backing), 0);
	}
}

int vfs_sync_all(void)
{
	scoped_session();
	scoped_lock(&vfs.changes);

	if (!journal_enabled(&vfs.journal))
		return 0;
	vfs.guests.going_slow();
	list_unflushed(&unsynced.expected);
	return durability_sync();
}

void durability_finish(void)
{
	for_each_node(node) {
		if (durability_is_expected(&node->state) && node->state.attr.links > 0 &&
		    update_expectation(node, &node->state))
			record_node(&vfs.journal, node, &node->state, node->xattrs);
	}
	/* A run that has never synced leaves them to a later one. */
	if (unsynced.earlier_runs_are_synced && unsynced.removed.count > 0)
		durability_sync();
}

void durability_replay_state(const struct node_state *before, struct node_state *state)
{
	durability_note_change(state_time(state));
	if (!durability_is_expected(state))
		return;
	if (durability_is_expected(before)) {
		state->expected.offset = before->expected.offset;
		state->expected.time = before->expected.time;
	} else {
		vector_push(&unsynced.expected, state->backing);
	}
}

void durability_replay_mark(void)
{
	unsynced.last_id = vfs.last_id;
	unsynced.since = 0;
	unsynced.expected.count = 0;
}
