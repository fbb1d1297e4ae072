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

static void append(struct orphans *orphans, struct node *node)
{
	node->next_orphan = NULL;
	*(orphans->first ? &orphans->last->next_orphan : &orphans->first) = node;
	orphans->last = node;
}

/* The newest goes first: most files are not open when they are unlinked. */
bool orphans_add(struct vfs *vfs, struct node *node)
{
	struct orphans *orphans = &vfs->orphans;

	if (node->orphaned)
		return false;
	node->orphaned = true;
	node->next_orphan = orphans->first;
	if (!orphans->first)
		orphans->last = node;
	orphans->first = node;
	return true;
}

/* Opening takes the node's lock too, so no tag can appear between the probe and the verdict. */
static bool settle(struct vfs *vfs, struct node *node, struct orphan_batch *batch)
{
	scoped_lock(&node->lock);

	uint64_t backing = node->state.backing;

	if (node->state.attr.links == 0) {
		if (node->pins > 0 || tag_in_use(vfs->scratch, scratch_content(backing), 0))
			return false;
		identity_remove(vfs, node->backing_id);
		node->state.backing = 0;
		quota_count_inode(vfs, node);
		quota_note_freed(vfs, backing);
		if (!durability_defer_removal(vfs, backing))
			batch->backings[batch->count++] = backing;
	}
	node->orphaned = false;
	return true;
}

void orphans_collect(struct vfs *vfs, bool now, struct orphan_batch *out)
{
	struct orphans *orphans = &vfs->orphans;
	struct node *first_open = NULL;
	int open = 0;

	out->count = 0;
	if (!orphans->first || (!now && monotonic_ms() < orphans->next_check))
		return;
	orphans->next_check = monotonic_ms() + CHECK_INTERVAL_MS;
	while (orphans->first && orphans->first != first_open && open < OPEN_ONES_PER_CHECK &&
	       out->count < ARRAY_LENGTH(out->backings)) {
		struct node *node = orphans->first;

		orphans->first = node->next_orphan;
		if (settle(vfs, node, out))
			continue;
		append(orphans, node);
		if (open++ == 0)
			first_open = node;
	}
}

void orphans_remove(struct vfs *vfs, const struct orphan_batch *batch)
{
	for (size_t i = 0; i < batch->count; i++) {
		struct scratch_name name = scratch_content(batch->backings[i]);
		struct statx status;

		if (scratch_stat(vfs->scratch, name, &status) == 0 &&
		    status.stx_blocks * S_BLKSIZE <= SMALL_BYTES)
			janitor_discard(vfs, name.number);
		else
			scratch_remove(vfs->scratch, name);
	}
}

void orphans_free_closed(struct vfs *vfs)
{
	struct node *next = vfs->orphans.first;

	vfs->orphans.first = NULL;
	while (next) {
		struct node *node = next;
		struct orphan_batch batch = {0};

		next = node->next_orphan;
		if (!settle(vfs, node, &batch))
			append(&vfs->orphans, node);
		orphans_remove(vfs, &batch);
	}
	durability_limit_backlog(vfs);
}

struct backings {
	struct vfs *vfs;
	struct id_map used;
};

static bool has_to_stay(void *self, uint64_t number)
{
	struct backings *backings = self;

	/* A number that the journal has not reached will be given out again. */
	return number <= backings->vfs->last_id &&
	       (id_map_get(&backings->used, (struct file_id){.inode = number}) ||
		durability_defer_removal(backings->vfs, number));
}

int orphans_remove_leftovers(struct vfs *vfs)
{
	struct backings backings = {vfs, {.seed = vfs->seed}};
	int err = 0;

	for_each_node(node, vfs) {
		if (err == 0 && node->state.backing)
			err = id_map_put(&backings.used,
					 (struct file_id){.inode = node->state.backing}, node);
	}
	if (err == 0)
		err = scratch_tidy(vfs->scratch, has_to_stay, &backings);
	id_map_free(&backings.used);
	durability_limit_backlog(vfs);
	return err;
}
