#include "vfs/overlay/change.h"

#include <sys/param.h>
#include <time.h>

#include "vfs/inotify/inotify.h"
#include "vfs/lower/vacated.h"
#include "vfs/overlay/bases.h"
#include "vfs/overlay/durability.h"
#include "vfs/overlay/orphans.h"
#include "vfs/overlay/quota.h"
#include "vfs/overlay/records.h"
#include "vfs/tree/lookup_cache.h"

struct change change_begin(void)
{
	lock_take(&vfs.changes);
	inotify_catch_up();
	return (struct change){.now = file_time_now()};
}

void change_end(struct change *change)
{
	struct orphan_batch closed;

	for (size_t i = 0; i < change->node_count; i++)
		vfs_free(change->nodes[i].xattrs);
	orphans_collect(change->made_orphan, &closed);
	durability_limit_backlog();
	lock_release(&vfs.changes);
	orphans_remove(&closed);
}

static struct node_change *find_or_add(struct change *change, struct node *node)
{
	for (size_t i = 0; i < change->node_count; i++) {
		if (change->nodes[i].node == node)
			return &change->nodes[i];
	}
	if (change->node_count == ARRAY_LENGTH(change->nodes))
		abort();
	change->nodes[change->node_count] =
		(struct node_change){node, node_state(node), false, NULL};
	return &change->nodes[change->node_count++];
}

struct node_state *change_state(struct change *change, struct node *node)
{
	return &find_or_add(change, node)->state;
}

/* The clock is coarse, and programs tell by these times whether anything has happened. */
static struct timespec advanced(struct timespec before, struct timespec now)
{
	if (later_time(now, before) || before.tv_sec > now.tv_sec + 1 ||
	    before.tv_nsec == 999999999)
		return now;
	before.tv_nsec++;
	return before;
}

struct node_state *change_touch(struct change *change, struct node *node)
{
	struct node_state *state = change_state(change, node);

	if (state->source != SOURCE_HOST || node->directory) {
		state->attr.ctime = advanced(state->attr.ctime, change->now);
		state->own_times = true;
	}
	return state;
}

void change_xattrs(struct change *change, struct node *node, struct blob *xattrs)
{
	struct node_change *edit = find_or_add(change, node);

	edit->state.own_xattrs = true;
	edit->replaces_xattrs = true;
	edit->xattrs = xattrs;
}

void change_links(struct change *change, struct node *node, int delta)
{
	struct node_state *state = change_touch(change, node);

	state->link_delta += delta;
	if (node->directory && state->attr.links == 1)
		return; /* the host's file system does not count them */
	/* The host may have given the file more names than it had when it was copied. */
	if (delta >= 0 || (state->attr.links > 0 && state->attr.links >= node->names))
		state->attr.links += (uint32_t)delta;
}

void change_directory(struct change *change, struct node *directory, int subdirectories)
{
	change_links(change, directory, subdirectories);

	struct attributes *attr = &change_state(change, directory)->attr;

	attr->mtime = attr->ctime;
}

void change_name(struct change *change, struct entry *entry, struct node *node)
{
	if (change->name_count == ARRAY_LENGTH(change->names))
		abort();
	change->names[change->name_count++] = (struct name_change){entry, node, false};
	/* A power cut must not leave an empty file in the place of a whole one. */
	if (node && node->type == S_IFREG && node != entry->node && (entry->node || entry->covers))
		durability_expect_as_it_is(node, change_state(change, node));
}

void change_restore(struct change *change, struct entry *entry)
{
	change_name(change, entry, NULL);
	change->names[change->name_count - 1].restores = true;
}

static int anchor_one(struct node *directory)
{
	struct entry *origin = directory->origin;

	scoped_lock(&origin->parent->directory->lock);
	if (origin->node != directory || origin->anchor ||
	    node_state(origin->parent).source == SOURCE_SCRATCH)
		return -ENOENT; /* it has been removed, by a guest or by a reload */
	origin->anchor = directory;
	directory->id = ++vfs.last_id;
	record_anchor(&vfs.journal, directory);
	return 0;
}

/* Gives a directory from below an id, and before it those above it. */
static int anchor(struct node *directory)
{
	while (!directory->id) {
		struct node *highest = directory;

		while (highest->origin && !highest->origin->parent->id)
			highest = highest->origin->parent;

		int err = highest->origin ? anchor_one(highest) : -ENOENT;

		if (err < 0)
			return err;
	}
	return 0;
}

void change_anchor_pinned(void)
{
	scoped_lock(&vfs.changes);
	for_each_node(node) {
		if (node->directory && node->pins > 0 && node->mount->kind == MOUNT_TARGET)
			anchor(node);
	}
}

/* What no name leads to is not worth a record. */
static bool is_recorded(const struct node_change *edit)
{
	if (edit->node->directory && (edit->node->origin || edit->node->id == ROOT_ID))
		return edit->node->id || !edit->state.removed;
	/* Unless its record has links to spare, which the host's other names would then find. */
	return edit->state.source == SOURCE_SCRATCH &&
	       (edit->state.attr.links > 0 || edit->node->state.attr.links > 1);
}

static int prepare_node(struct node *node)
{
	struct entry *origin = node->origin;

	if (node->id)
		return 0;
	if (origin && node->directory)
		return anchor(node);

	int err = origin ? anchor(origin->parent) : 0;

	if (err == 0)
		node->id = ++vfs.last_id;
	return err;
}

/* A file that is renamed or copied up takes its content along. Any other is replaced whole. */
static int prepare_base(const struct change *change, const struct name_change *edit)
{
	struct node *old = edit->entry->node;
	struct base_request request = {
		.entry = edit->entry, .writer = change->writer, .is_removal = !edit->node};

	for (size_t i = 0; i < change->name_count; i++) {
		if (old && change->names[i].node == old)
			request.writer = 0;
	}
	if (old && old == edit->node && change->copies_content)
		request.copy = change->nodes[0].state.backing;
	request.is_metacopy = old && old == edit->node && change->nodes[0].state.is_metacopy;
	return edit->restores ? 0 : bases_take(&request);
}

/* What this records is true whether or not the change then succeeds. */
static int prepare(struct change *change)
{
	int err = 0;

	for (size_t i = 0; i < change->node_count && err == 0; i++)
		err = quota_check_inode(change->nodes[i].node, &change->nodes[i].state);
	for (size_t i = 0; i < change->name_count && err == 0; i++) {
		err = anchor(change->names[i].entry->parent);
		if (err == 0)
			err = prepare_base(change, &change->names[i]);
	}
	for (size_t i = 0; i < change->node_count && err == 0; i++) {
		if (is_recorded(&change->nodes[i]))
			err = prepare_node(change->nodes[i].node);
	}
	return err;
}

/* A name stops being a change when it shows what is below again. */
static struct record_name next_name_state(const struct name_change *edit)
{
	const struct entry *entry = edit->entry;
	bool covers = entry->changed ? entry->covers : entry->node != NULL;
	bool restored = edit->node ? edit->node == entry->anchor : !covers && !entry->anchor;

	restored |= edit->restores;
	return (struct record_name){!restored, covers && !restored};
}

static int write_frame(struct change *change, const struct record_name names[])
{
	struct journal *journal = &vfs.journal;
	size_t settled = journal->pending.size;

	for (size_t i = 0; i < change->node_count; i++) {
		struct node_change *edit = &change->nodes[i];

		if (is_recorded(edit))
			record_node(journal, edit->node, &edit->state,
				    edit->replaces_xattrs ? edit->xattrs : edit->node->xattrs);
	}
	for (size_t i = 0; i < change->name_count; i++)
		record_name(journal, change->names[i].entry, change->names[i].node, names[i]);

	const uint64_t before = journal->size;
	int err = journal_flush(journal);

	if (err < 0)
		journal->pending.size = settled;
	durability_note_change(change->now.tv_sec);
	quota_note_journal(before);
	if (before / JOURNAL_STEP_BYTES != journal->size / JOURNAL_STEP_BYTES)
		vfs.guests.journal_grew();
	return err;
}

/* Removing allocates nothing, so at the cap nothing else would have the memory reclaimed. */
static void hasten_reclaim(const struct node *removed)
{
	size_t size = sizeof(*removed) + (removed->xattrs ? removed->xattrs->size : 0);

	vfs.reclaim_at = vfs.reclaim_at > size ? vfs.reclaim_at - size : 0;
}

static void apply_node(struct change *change, struct node_change *edit)
{
	struct node *node = edit->node;

	lock_take(&node->lock);
	if (node->state.is_frozen && !edit->state.is_frozen)
		node->overlay.is_base = false; /* the base keeps the frozen file */
	node->state = edit->state;
	if (node->directory)
		node->directory->has_git_snapshot = edit->state.has_git_snapshot;
	quota_count_inode(node);
	cache_update_node(node);
	if (edit->replaces_xattrs) {
		vfs_free(node->xattrs);
		node->xattrs = move_pointer(&edit->xattrs);
	}
	lock_release(&node->lock);

	if (node->directory && is_recorded(edit))
		directory_keep_visible(node);
	if (edit->state.attr.links == 0)
		hasten_reclaim(node);
	if (edit->state.backing && edit->state.attr.links == 0)
		change->made_orphan |= orphans_add(node);
}

static void apply_names(struct change *change, const struct record_name names[])
{
	struct directory *first = change->names[0].entry->parent->directory;
	struct directory *second = change->names[change->name_count - 1].entry->parent->directory;

	scoped_lock(&MIN(first, second)->lock);
	if (second != first)
		lock_take(&MAX(first, second)->lock);
	for (size_t i = 0; i < change->name_count; i++) {
		struct entry *entry = change->names[i].entry;

		cache_note_change(entry);
		if (entry->node && entry->node->directory && change->name_count > 1)
			cache_note_move();
	}
	for (size_t i = 0; i < change->name_count; i++) {
		struct entry *entry = change->names[i].entry;

		entry_set(entry, change->names[i].node, names[i]);
		directory_keep_visible(entry->parent);
	}
	if (second != first)
		lock_release(&MAX(first, second)->lock);
}

int change_commit(struct change *change)
{
	struct record_name names[ARRAY_LENGTH(change->names)] = {0};
	int err = prepare(change);

	if (err < 0)
		return err;
	for (size_t i = 0; i < change->name_count; i++)
		names[i] = next_name_state(&change->names[i]);
	if (journal_enabled(&vfs.journal))
		err = write_frame(change, names);
	if (err < 0)
		return err;
	for (size_t i = 0; i < change->node_count; i++)
		apply_node(change, &change->nodes[i]);
	for (size_t i = 0; i < change->name_count; i++) {
		if (!names[i].changed && !change->names[i].node && !change->names[i].restores)
			vacated_note(change->names[i].entry);
	}
	if (change->name_count > 0)
		apply_names(change, names);
	for (size_t i = 0; i < change->name_count; i++) {
		if (!names[i].changed)
			bases_forget(change->names[i].entry);
	}
	return 0;
}

int change_complete_metacopy(struct change *change, struct node *node, const struct statx *original,
			     struct timespec mtime)
{
	struct node_state *state = change_state(change, node);
	const struct timespec times[] = {state->attr.atime, state->attr.mtime};

	if (node->overlay.dropped || state->withheld)
		return -ESTALE;
	if (original)
		bases_renew(node, original, state->backing);
	/* A guest may have changed its times during the copy. */
	if (!same_time(times[1], mtime) &&
	    scratch_set_times(vfs.scratch, state->backing, times) == 0)
		state->filled = (struct timespec){0};
	return change_commit(change);
}

void change_adopt_link(struct entry *entry, struct node *node)
{
	if (node_state(node).source != SOURCE_SCRATCH)
		return;

	scoped_change(change);
	if (entry->changed || entry->node != node || change_state(&change, node)->attr.links == 0)
		return;
	change_name(&change, entry, node);
	change_commit(&change); /* if this fails, the next look-up tries again */
}

/* Truncation must work on a full disk, so errors are left for durability_finish() to mend. */
void change_note_truncation(struct node *node, uint64_t length)
{
	if (node_state(node).expected.size <= length)
		return;

	scoped_change(change);
	struct node_state *state = change_state(&change, node);

	/* If the cut reached the disk before its record, old data would seem to have been lost. */
	if (!durability_is_expected(state) || state->expected.size <= length ||
	    durability_sync_if_old(state))
		return;
	state->expected.size = length;
	change_commit(&change);
}

void vfs_note_truncation(const struct vfs_caller *caller, int fd, uint64_t length)
{
	scoped_session();
	struct descriptor descriptor;

	if (durability_expects_any() && descriptor_identify(caller->tid, fd, &descriptor) == 0 &&
	    descriptor.node)
		change_note_truncation(descriptor.node, length);
}
