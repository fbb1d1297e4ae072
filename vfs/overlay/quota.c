#include "vfs/overlay/quota.h"

#include <sys/param.h>

#include "vfs/tree/tags.h"

/* What a sandbox leaves free for the host: a quarter of what it has taken, up to this. */
#define MOST_SPARED (INT64_C(1) << 30)
/* One that has taken less than this is not to blame for a full disk, and may be cleaning up. */
#define LEAST_BLAMED (1 << 20)

struct charge {
	uint64_t bytes;
	bool is_shared;
	bool may_grow;
};

static struct quota {
	struct lock lock;
	struct id_map charges;	     /* by the number of the backing file */
	struct backing_list growing; /* those that may grow */
	bool is_watched;
	uint64_t bytes;
	uint64_t shared_bytes;
	uint64_t reserved;
	uint64_t least_bytes;		/* in this run */
	_Atomic uint64_t journal_bytes; /* a copy, so that measuring waits for no change */
	_Atomic uint64_t frozen_bytes;
	uint64_t most_host_inodes;
	_Atomic uint64_t inodes;
	uint64_t most_bytes;
	uint64_t most_inodes;
	void (*free_closed)(void);
} quota;

int quota_start(uint64_t most_bytes, uint64_t most_inodes, void (*free_closed)(void))
{
	quota = (struct quota){
		.lock = LOCK_INIT(LOCK_QUOTA),
		.least_bytes = UINT64_MAX,
		.is_watched = true, /* the owner measures once at the start */
		.most_bytes = most_bytes ? most_bytes : INT64_MAX,
		.most_inodes = most_inodes ? most_inodes : INT64_MAX,
		.free_closed = free_closed,
	};
	return quota_count_all();
}

int quota_count_all(void)
{
	struct statfs disk = {0};
	int err = 0;

	quota.inodes = vfs.frozen.layer.indexed_inodes;
	quota.frozen_bytes = vfs.frozen.layer.indexed_bytes;
	for_each_node(node) {
		node->overlay.counted = false;
		node->overlay.frozen_bytes = 0;
		quota_count_inode(node);
		if (node->state.is_frozen)
			quota_note_freed(node->state.backing);
		else if (node->state.backing && err == 0)
			err = quota_note_writer(node, node->state.backing);
	}
	fstatfs(vfs.scratch.data.raw, &disk);
	quota.most_host_inodes = disk.f_files ? quota.inodes + disk.f_ffree / 5 * 4 : UINT64_MAX;
	quota.journal_bytes = vfs.journal.size;
	return err;
}

static bool takes_inode(const struct node_state *state)
{
	return state->source == SOURCE_SCRATCH &&
	       (state->attr.links > 0 || state_has_own_content(*state));
}

static uint64_t frozen_bytes_of(const struct node_state *state)
{
	return state->is_frozen && state->attr.links > 0 ? state->attr.blocks * S_BLKSIZE : 0;
}

/* What is left of the index's totals is that of the nodes which are not in the tree yet. */
void quota_note_indexed(struct node *node, const struct node_state *state)
{
	vfs.frozen.layer.indexed_inodes--;
	vfs.frozen.layer.indexed_bytes -= frozen_bytes_of(state);
	node->overlay.counted = true;
	node->overlay.frozen_bytes = frozen_bytes_of(state);
}

/* Needs the lock. */
static uint64_t total_bytes(void)
{
	return quota.bytes + quota.frozen_bytes + quota.journal_bytes;
}

static int refuse(enum limit_kind kind)
{
	if (vfs.guests.out_of_room)
		vfs.guests.out_of_room(kind);
	return -ENOSPC;
}

int quota_check_inode(const struct node *node, const struct node_state *state)
{
	const uint64_t most = MIN(quota.most_inodes, quota.most_host_inodes);

	if (node->overlay.counted || !takes_inode(state) || quota.inodes < most)
		return 0;
	quota.free_closed();
	return quota.inodes < most
		       ? 0
		       : refuse(most < quota.most_inodes ? LIMIT_HOST_DISK : LIMIT_INODES);
}

void quota_count_inode(struct node *node)
{
	const bool counts = takes_inode(&node->state);

	quota.inodes += (uint64_t)(counts - node->overlay.counted);
	node->overlay.counted = counts;
	quota.frozen_bytes += frozen_bytes_of(&node->state) - node->overlay.frozen_bytes;
	node->overlay.frozen_bytes = frozen_bytes_of(&node->state);
}

static int watch(struct charge *charge, uint64_t backing)
{
	if (!charge->may_grow)
		vector_push(&quota.growing, backing);
	charge->may_grow = true;
	return quota.growing.failed ? -ENOMEM : 0;
}

/* Returns 1 if nobody has been looking. */
static int enter(const struct node *node, uint64_t backing)
{
	scoped_lock(&quota.lock);

	struct charge *charge = id_map_get(&quota.charges, number_key(backing));

	if (!charge) {
		charge = calloc(1, sizeof(*charge));
		if (!charge || id_map_put(&quota.charges, number_key(backing), charge) < 0) {
			free(charge);
			return -ENOMEM;
		}
		charge->is_shared = node->mount->is_shared_memory;
	}

	const int err = watch(charge, backing);
	const bool was_watched = quota.is_watched;

	quota.is_watched = true;
	return err < 0 ? err : !was_watched;
}

int quota_note_writer(const struct node *node, uint64_t backing)
{
	const int result = enter(node, backing);

	if (result > 0 && vfs.guests.may_grow)
		vfs.guests.may_grow();
	return MIN(result, 0);
}

static void set_charge(struct charge *charge, uint64_t bytes)
{
	quota.bytes += bytes - charge->bytes;
	quota.shared_bytes += charge->is_shared ? bytes - charge->bytes : 0;
	charge->bytes = bytes;
}

void quota_note_freed(uint64_t backing)
{
	scoped_lock(&quota.lock);

	scoped_free struct charge *charge = id_map_get(&quota.charges, number_key(backing));

	if (charge) {
		set_charge(charge, 0);
		id_map_remove(&quota.charges, number_key(backing));
	}
}

/* Returns whether it has changed. */
static bool measure(uint64_t backing)
{
	struct statx status;

	scoped_lock(&quota.lock);

	struct charge *charge = id_map_get(&quota.charges, number_key(backing));

	if (!charge || scratch_stat(vfs.scratch, scratch_content(backing), &status) < 0 ||
	    status.stx_blocks * S_BLKSIZE == charge->bytes)
		return false;
	set_charge(charge, status.stx_blocks * S_BLKSIZE);
	return true;
}

static bool set_may_grow(uint64_t backing, bool may_grow)
{
	scoped_lock(&quota.lock);

	struct charge *charge = id_map_get(&quota.charges, number_key(backing));

	if (charge && may_grow)
		watch(charge, backing);
	else if (charge)
		charge->may_grow = false;
	return charge != NULL;
}

/* The mark goes before the tags are probed, so a writer that comes meanwhile sets it again. */
static void look_at(uint64_t backing)
{
	if (set_may_grow(backing, false) &&
	    (measure(backing) || tag_in_use(scratch_content(backing), 0) || measure(backing)))
		set_may_grow(backing, true);
}

static void look_at_all(void)
{
	lock_take(&quota.lock);

	scoped_vector struct backing_list growing = quota.growing;

	quota.growing = (struct backing_list){0};
	lock_release(&quota.lock);
	vector_for_each(backing, &growing)
		look_at(*backing);
}

void quota_note_journal(uint64_t before)
{
	const uint64_t step = MIN(quota.most_bytes / 64 + 1, 4 * LEAST_BLAMED);

	quota.journal_bytes = vfs.journal.size;
	if (vfs.guests.may_grow && before / step != vfs.journal.size / step)
		vfs.guests.may_grow();
}

/* Needs the lock. */
static uint64_t host_room(void)
{
	const uint64_t bytes = total_bytes();
	const int64_t taken = (int64_t)(bytes - MIN(bytes, quota.least_bytes));
	struct statfs disk;

	if (fstatfs(vfs.scratch.data.raw, &disk) < 0 || disk.f_blocks == 0)
		return INT64_MAX;

	const int64_t left = (int64_t)disk.f_bavail * disk.f_frsize;
	const int64_t room = MAX(left - MOST_SPARED, left - (left + taken) / 5);

	return (uint64_t)MAX(MAX(room, LEAST_BLAMED - taken), 0);
}

struct vfs_usage vfs_measure(void)
{
	look_at_all();

	scoped_lock(&quota.lock);

	const uint64_t bytes = total_bytes();

	quota.is_watched = quota.growing.count > 0;
	quota.least_bytes = MIN(quota.least_bytes, bytes);
	return (struct vfs_usage){bytes, quota.shared_bytes, host_room(), quota.is_watched};
}

/* Returns the limit that stands in the way, if any. */
static enum limit_kind try_reserve(uint64_t bytes)
{
	scoped_lock(&quota.lock);

	if (bytes > 0 && total_bytes() + quota.reserved + bytes > quota.most_bytes)
		return LIMIT_DISK;
	if (bytes > LEAST_BLAMED && quota.reserved + bytes > host_room())
		return LIMIT_HOST_DISK;
	quota.reserved += bytes;
	return LIMIT_NONE;
}

bool quota_has_room(uint64_t bytes)
{
	scoped_lock(&quota.lock);
	return total_bytes() + quota.reserved + bytes <= quota.most_bytes / 2 &&
	       (bytes <= LEAST_BLAMED || bytes <= host_room() / 2);
}

static void measure_growing(void)
{
	scoped_vector struct backing_list growing = {0};

	lock_take(&quota.lock);
	vector_for_each(backing, &quota.growing)
		vector_push(&growing, *backing);
	lock_release(&quota.lock);
	vector_for_each(backing, &growing)
		measure(*backing);
}

int quota_reserve(uint64_t bytes)
{
	/* What is small beside the limit cannot go far past it before the next measurement. */
	if (bytes > quota.most_bytes / 64)
		measure_growing();
	if (try_reserve(bytes) == LIMIT_NONE)
		return 0;
	lock_take(&vfs.changes);
	quota.free_closed();
	lock_release(&vfs.changes);
	measure_growing();

	const enum limit_kind kind = try_reserve(bytes);

	return kind == LIMIT_NONE ? 0 : refuse(kind);
}

void quota_settle(uint64_t bytes, uint64_t backing)
{
	if (backing)
		measure(backing);

	scoped_lock(&quota.lock);
	quota.reserved -= bytes;
}

void quota_apply_to(struct statfs *status)
{
	const uint64_t unit = status->f_frsize > 0 ? (uint64_t)status->f_frsize : 1;

	scoped_lock(&quota.lock);

	/* No file system is quite empty, and programs rely on that. */
	const uint64_t blocks = (quota.most_bytes -
				 MIN(quota.bytes + quota.frozen_bytes + unit, quota.most_bytes)) /
				unit;

	status->f_blocks = MIN(status->f_blocks, quota.most_bytes / unit);
	status->f_bfree = MIN(status->f_bfree, blocks);
	status->f_bavail = MIN(status->f_bavail, blocks);
	status->f_files = MIN(status->f_files, quota.most_inodes);
	status->f_ffree =
		MIN(status->f_ffree, quota.most_inodes - MIN(quota.inodes, quota.most_inodes));
}
