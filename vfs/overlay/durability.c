#include "vfs/overlay/durability.h"

#include <fcntl.h>
#include <time.h>
#include <unistd.h>

#include "vfs/overlay/change.h"
#include "vfs/overlay/records.h"
#include "vfs/tree/descriptor.h"
#include "vfs/tree/tags.h"

enum {
	/* By then Linux writes data out unasked, and people count on that. */
	WRITEBACK_SECONDS = 30,
	MOST_BYTES_OF_ONE_REMOVED = 1 << 20,
	MOST_REMOVED_BYTES = 16 << 20,
	MOST_EXPECTED = 1 << 20,
	INODE_BYTES = 1 << 10,
};

static bool is_old(time_t moment)
{
	return labs(time(NULL) - moment) > WRITEBACK_SECONDS;
}

void durability_expect(struct vfs *vfs, struct node_state *state, uint64_t size, bool dense)
{
	if (!journal_enabled(&vfs->journal) || !state->backing)
		return;
	state->expected = (struct expectation){vfs->journal.size, time(NULL), size, dense};
	vector_push(&vfs->unsynced.expected, state->backing);
}

static bool has_no_hole(struct vfs *vfs, uint64_t backing, uint64_t size)
{
	scoped_scratch_file file = {HOST_FD_NONE};

	return scratch_open(vfs->scratch, scratch_content(backing), O_RDONLY, &file) == 0 &&
	       lseek(file.fd.raw, 0, SEEK_HOLE) >= (off_t)size;
}

/* Returns whether the expectation has changed. */
static bool update_expectation(struct vfs *vfs, const struct node *node, struct node_state *state)
{
	struct expectation *expected = &state->expected;
	const struct expectation before = *expected;
	/* To lose recent data must not undo all that has happened since an old record. */
	const bool may_grow = !is_old(expected->time) && !(node->origin && expected->dense);
	struct statx status;

	if (scratch_stat(vfs->scratch, scratch_content(state->backing), &status) < 0)
		return false;
	if (status.stx_size < expected->size || may_grow)
		expected->size = status.stx_size;
	if (status.stx_blocks * S_BLKSIZE < expected->size)
		expected->dense = false;
	else if (expected->size > before.size)
		expected->dense = !node->origin && has_no_hole(vfs, state->backing, expected->size);
	return expected->size != before.size || expected->dense != before.dense;
}

void durability_expect_as_it_is(struct vfs *vfs, const struct node *node, struct node_state *state)
{
	if (!durability_is_expected(vfs, state))
		durability_expect(vfs, state, 0, false);
	if (durability_is_expected(vfs, state))
		update_expectation(vfs, node, state);
}

/* Truncation must work on a full disk, so errors are left for durability_finish() to mend. */
void durability_note_truncation(struct vfs *vfs, struct node *node, uint64_t length)
{
	if (node_state(node).expected.size <= length)
		return;

	scoped_change(change, vfs);
	struct node_state *state = change_state(&change, node);

	if (!durability_is_expected(vfs, state) || state->expected.size <= length)
		return;
	/* If the cut reached the disk before its record, old data would seem to have been lost. */
	if (is_old(state->expected.time) && durability_sync(vfs) == 0)
		return;
	state->expected.size = length;
	change_commit(&change);
}

static bool expects_data(struct vfs *vfs)
{
	scoped_lock(&vfs->changes);
	return vfs->unsynced.expected.count > 0;
}

void vfs_note_truncation(const struct vfs_caller *caller, int fd, uint64_t length)
{
	scoped_session(caller->vfs);
	struct descriptor descriptor;

	if (expects_data(caller->vfs) &&
	    descriptor_identify(caller->vfs, caller->tid, fd, &descriptor) == 0 && descriptor.node)
		durability_note_truncation(caller->vfs, descriptor.node, length);
}

bool durability_defer_removal(struct vfs *vfs, uint64_t backing)
{
	struct unsynced *unsynced = &vfs->unsynced;
	struct statx status;

	if (!journal_enabled(&vfs->journal) ||
	    (backing > unsynced->last_id && !(unsynced->since && is_old(unsynced->since))) ||
	    scratch_stat(vfs->scratch, scratch_content(backing), &status) < 0)
		return false;

	const uint64_t bytes = status.stx_blocks * S_BLKSIZE;

	/* The room that a large file takes must be free when unlink(2) returns. */
	unsynced->removed_bytes +=
		bytes > MOST_BYTES_OF_ONE_REMOVED ? MOST_REMOVED_BYTES : bytes + INODE_BYTES;
	return vector_push(&unsynced->removed, backing);
}

static void remove_deferred(struct vfs *vfs)
{
	vector_for_each(backing, &vfs->unsynced.removed)
		scratch_remove(vfs->scratch, scratch_content(*backing));
	vector_clear(&vfs->unsynced.removed);
	vfs->unsynced.removed_bytes = 0;
}

void durability_limit_backlog(struct vfs *vfs)
{
	/* On a full disk the sync may fail, and removing must work then most of all. */
	if ((vfs->unsynced.removed_bytes >= MOST_REMOVED_BYTES ||
	     vfs->unsynced.expected.count > MOST_EXPECTED) &&
	    durability_sync(vfs) < 0)
		remove_deferred(vfs);
}

int durability_sync(struct vfs *vfs)
{
	struct unsynced *unsynced = &vfs->unsynced;
	const uint64_t last_id = vfs->last_id;
	int err = unsynced->earlier_runs_are_synced ? 0 : scratch_sync_sandbox(vfs->scratch);

	if (err == 0)
		err = scratch_sync_files(vfs->scratch, &unsynced->expected);
	if (err < 0)
		return err;
	vector_clear(&unsynced->expected);
	if (last_id != unsynced->last_id)
		err = (int)checked(fsync(vfs->scratch.data.raw));
	if (err == 0 && journal_enabled(&vfs->journal))
		err = journal_sync(&vfs->journal);
	if (err < 0)
		return err;
	remove_deferred(vfs);
	*unsynced = (struct unsynced){.last_id = last_id, .earlier_runs_are_synced = true};
	return 0;
}

int vfs_sync(struct vfs *vfs)
{
	scoped_session(vfs);
	scoped_lock(&vfs->changes);
	return journal_enabled(&vfs->journal) ? durability_sync(vfs) : 0;
}

/* A file that is open can be written unseen, so it never counts as flushed. */
static void list_unflushed(struct vfs *vfs, struct backing_list *out)
{
	for_each_node(node, vfs) {
		scoped_lock(&node->lock);

		const uint64_t backing = node->state.backing;

		if (!backing || node->flushed)
			continue;
		vector_push(out, backing);
		node->flushed = !tag_in_use(vfs->scratch, scratch_content(backing), 0);
	}
}

int vfs_sync_all(struct vfs *vfs)
{
	scoped_session(vfs);
	scoped_lock(&vfs->changes);

	if (!journal_enabled(&vfs->journal))
		return 0;
	vfs->guests.going_slow(vfs->guests.self);
	list_unflushed(vfs, &vfs->unsynced.expected);
	return durability_sync(vfs);
}

void durability_finish(struct vfs *vfs)
{
	for_each_node(node, vfs) {
		if (durability_is_expected(vfs, &node->state) && node->state.attr.links > 0 &&
		    update_expectation(vfs, node, &node->state))
			record_node(&vfs->journal, node, &node->state, node->xattrs);
	}
	/* A run that has never synced leaves them to a later one. */
	if (vfs->unsynced.earlier_runs_are_synced && vfs->unsynced.removed.count > 0)
		durability_sync(vfs);
}

void durability_replay_state(struct vfs *vfs, const struct node_state *before,
			     struct node_state *state)
{
	if (!vfs->unsynced.since)
		vfs->unsynced.since = state_time(state);
	if (!durability_is_expected(vfs, state))
		return;
	if (durability_is_expected(vfs, before)) {
		state->expected.offset = before->expected.offset;
		state->expected.time = before->expected.time;
	} else {
		vector_push(&vfs->unsynced.expected, state->backing);
	}
}

void durability_replay_mark(struct vfs *vfs)
{
	vfs->unsynced.last_id = vfs->last_id;
	vfs->unsynced.since = 0;
	vfs->unsynced.expected.count = 0;
}
