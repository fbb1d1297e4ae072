#include "vfs/overlay/orphans.h"

#include "base/monotonic.h"
#include "vfs/overlay/durability.h"
#include "vfs/overlay/file_pool.h"
#include "vfs/overlay/quota.h"
#include "vfs/tree/descriptor.h"
#include "vfs/tree/tags.h"

enum {
	CHECK_INTERVAL_MS = 100,
	OPEN_ONES_PER_CHECK = 3,
	SMALL_BYTES = 64 << 10,
};

/* Unlinked files whose backing file a guest may still have open. */
static struct {
	struct node *first;
	struct node *last;
	int64_t next_check;
} orphans;

static void append(struct node *node)
{
	node->overlay.next_orphan = NULL;
	*(orphans.first ? &orphans.last->overlay.next_orphan : &orphans.first) = node;
	orphans.last = node;
}

/* The newest goes first: most files are not open when they are unlinked. */
bool orphans_add(struct node *node)
{
	if (node->overlay.orphaned || node->state.is_frozen)
		return false;
	node->overlay.orphaned = true;
	node->overlay.next_orphan = orphans.first;
	if (!orphans.first)
		orphans.last = node;
	orphans.first = node;
	return true;
}

/* Opening takes the node's lock too, so no tag can appear between the probe and the verdict. */
static bool settle(struct node *node, struct orphan_batch *batch)
{
	scoped_lock(&node->lock);

	uint64_t backing = node->state.backing;

	if (node->state.attr.links == 0) {
		if (node->pins > 0 || tag_in_use(scratch_content(backing), 0))
			return false;
		identity_remove(node->overlay.backing_id);
		node->state.backing = 0;
		quota_count_inode(node);
		if (!node->overlay.is_base)
			quota_note_freed(backing);
		if (!node->overlay.is_base && !durability_defer_removal(backing))
			batch->backings[batch->count++] = backing;
	}
	node->overlay.orphaned = false;
	return true;
}

void orphans_collect(bool now, struct orphan_batch *out)
{
	struct node *first_open = NULL;
	int open = 0;

	out->count = 0;
	if (!orphans.first || (!now && monotonic_ms() < orphans.next_check))
		return;
	orphans.next_check = monotonic_ms() + CHECK_INTERVAL_MS;
	while (orphans.first && orphans.first != first_open && open < OPEN_ONES_PER_CHECK &&
	       out->count < ARRAY_LENGTH(out->backings)) {
		struct node *node = orphans.first;

		orphans.first = node->overlay.next_orphan;
		if (settle(node, out))
			continue;
		append(node);
		if (open++ == 0)
			first_open = node;
	}
}

void orphans_remove(const struct orphan_batch *batch)
{
	for (size_t i = 0; i < batch->count; i++) {
		struct scratch_name name = scratch_content(batch->backings[i]);
		struct statx status;

		if (scratch_stat(vfs.scratch, name, &status) == 0 &&
		    status.stx_blocks * S_BLKSIZE <= SMALL_BYTES)
			file_pool_discard(name.number);
		else
			scratch_remove(vfs.scratch, name);
	}
}

void orphans_free_closed(void)
{
	struct node *next = orphans.first;

	orphans.first = NULL;
	while (next) {
		struct node *node = next;
		struct orphan_batch batch = {0};

		next = node->overlay.next_orphan;
		if (!settle(node, &batch))
			append(node);
		orphans_remove(&batch);
	}
	durability_limit_backlog();
}

void vfs_free_closed(void)
{
	scoped_session();
	scoped_lock(&vfs.changes);
	orphans_free_closed();
}
