#include "vfs/overlay/quota.h"

#include <sys/param.h>

#include "vfs/overlay/orphans.h"
#include "vfs/tree/tags.h"

struct charge {
	uint64_t bytes;
	bool is_shared;
	bool may_grow;
};

/* The lock is a leaf. */
struct quota {
	pthread_mutex_t lock;
	struct id_map charges;	    /* by the number of the backing file */
	struct wire_writer growing; /* the numbers of those that may grow */
	bool is_watched;
	uint64_t bytes;
	uint64_t shared_bytes;
	uint64_t reserved;
	_Atomic uint64_t inodes;
	uint64_t most_bytes;
	uint64_t most_inodes;
	const struct mount *shared_memory;
};

static struct file_id key_of(uint64_t backing)
{
	return (struct file_id){.inode = backing};
}

static const struct mount *find_shared_memory(struct vfs *vfs)
{
	struct node *dev = directory_find(vfs, vfs->root->directory, "dev")->node;
	struct node *shm = directory_find(vfs, dev->directory, "shm")->node;

	return shm ? shm->mount : NULL;
}

int quota_create(struct vfs *vfs, const struct vfs_options *options)
{
	int err = 0;

	vfs->quota = malloc(sizeof(*vfs->quota));
	if (!vfs->quota)
		return -ENOMEM;
	*vfs->quota = (struct quota){
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.charges.seed = vfs->seed,
		.is_watched = true, /* the owner measures once at the start */
		.most_bytes = options->most_bytes ? options->most_bytes : INT64_MAX,
		.most_inodes = options->most_inodes ? options->most_inodes : INT64_MAX,
		.shared_memory = find_shared_memory(vfs),
	};
	for_each_node(node, vfs) {
		quota_count_inode(vfs, node);
		if (node->state.backing && err == 0)
			err = quota_note_writer(vfs, node, node->state.backing);
	}
	return err;
}

void quota_destroy(struct vfs *vfs)
{
	struct quota *quota = vfs->quota;

	if (!quota)
		return;
	for (size_t i = 0; i < quota->charges.capacity; i++)
		free(quota->charges.slots[i].value);
	id_map_free(&quota->charges);
	wire_writer_free(&quota->growing);
	free(quota);
}

static bool takes_inode(const struct node_state *state)
{
	return state->source == SOURCE_SCRATCH && (state->attr.links > 0 || state->backing);
}

static int refuse(struct vfs *vfs, bool inodes)
{
	if (vfs->guests.out_of_room)
		vfs->guests.out_of_room(vfs->guests.self, inodes);
	return -ENOSPC;
}

int quota_check_inode(struct vfs *vfs, const struct node *node, const struct node_state *state)
{
	struct quota *quota = vfs->quota;

	if (node->counted || !takes_inode(state) || quota->inodes < quota->most_inodes)
		return 0;
	orphans_free_closed(vfs);
	return quota->inodes < quota->most_inodes ? 0 : refuse(vfs, true);
}

void quota_count_inode(struct vfs *vfs, struct node *node)
{
	const bool counts = takes_inode(&node->state);

	vfs->quota->inodes += (uint64_t)(counts - node->counted);
	node->counted = counts;
}

static int watch(struct quota *quota, struct charge *charge, uint64_t backing)
{
	if (!charge->may_grow)
		wire_put_raw(&quota->growing, &backing, sizeof(backing));
	charge->may_grow = true;
	return quota->growing.failed ? -ENOMEM : 0;
}

/* Returns 1 if nobody has been looking. */
static int enter(struct quota *quota, const struct node *node, uint64_t backing)
{
	scoped_lock(&quota->lock);

	struct charge *charge = id_map_get(&quota->charges, key_of(backing));

	if (!charge) {
		charge = calloc(1, sizeof(*charge));
		if (!charge || id_map_put(&quota->charges, key_of(backing), charge) < 0) {
			free(charge);
			return -ENOMEM;
		}
		charge->is_shared = node->mount == quota->shared_memory;
	}

	const int err = watch(quota, charge, backing);
	const bool was_watched = quota->is_watched;

	quota->is_watched = true;
	return err < 0 ? err : !was_watched;
}

int quota_note_writer(struct vfs *vfs, const struct node *node, uint64_t backing)
{
	const int result = enter(vfs->quota, node, backing);

	if (result > 0 && vfs->guests.may_grow)
		vfs->guests.may_grow(vfs->guests.self);
	return MIN(result, 0);
}

static void set_charge(struct quota *quota, struct charge *charge, uint64_t bytes)
{
	quota->bytes += bytes - charge->bytes;
	quota->shared_bytes += charge->is_shared ? bytes - charge->bytes : 0;
	charge->bytes = bytes;
}

void quota_note_freed(struct vfs *vfs, uint64_t backing)
{
	struct quota *quota = vfs->quota;

	scoped_lock(&quota->lock);

	scoped_free struct charge *charge = id_map_get(&quota->charges, key_of(backing));

	if (charge) {
		set_charge(quota, charge, 0);
		id_map_remove(&quota->charges, key_of(backing));
	}
}

/* Returns whether it has changed. */
static bool measure(struct vfs *vfs, uint64_t backing)
{
	struct quota *quota = vfs->quota;
	struct statx status;

	scoped_lock(&quota->lock);

	struct charge *charge = id_map_get(&quota->charges, key_of(backing));

	if (!charge || scratch_stat(vfs->scratch, scratch_content(backing), &status) < 0 ||
	    status.stx_blocks * S_BLKSIZE == charge->bytes)
		return false;
	set_charge(quota, charge, status.stx_blocks * S_BLKSIZE);
	return true;
}

static bool set_may_grow(struct quota *quota, uint64_t backing, bool may_grow)
{
	scoped_lock(&quota->lock);

	struct charge *charge = id_map_get(&quota->charges, key_of(backing));

	if (charge && may_grow)
		watch(quota, charge, backing);
	else if (charge)
		charge->may_grow = false;
	return charge != NULL;
}

/* The mark goes before the tags are probed, so a writer that comes meanwhile sets it again. */
static void look_at(struct vfs *vfs, uint64_t backing)
{
	if (set_may_grow(vfs->quota, backing, false) &&
	    (measure(vfs, backing) || tag_in_use(vfs->scratch, scratch_content(backing), 0) ||
	     measure(vfs, backing)))
		set_may_grow(vfs->quota, backing, true);
}

static void look_at_all(struct vfs *vfs)
{
	struct quota *quota = vfs->quota;

	pthread_mutex_lock(&quota->lock);

	scoped_writer growing = quota->growing;

	quota->growing = (struct wire_writer){0};
	pthread_mutex_unlock(&quota->lock);
	for_each_item(uint64_t, backing, growing)
		look_at(vfs, *backing);
}

void quota_note_journal(struct vfs *vfs, uint64_t before)
{
	const uint64_t step = vfs->quota->most_bytes / 64 + 1;

	if (vfs->guests.may_grow && before / step != vfs->journal.size / step)
		vfs->guests.may_grow(vfs->guests.self);
}

static uint64_t journal_bytes(struct vfs *vfs)
{
	scoped_session(vfs);
	scoped_lock(&vfs->changes);
	return vfs->journal.size;
}

struct vfs_usage vfs_measure(struct vfs *vfs)
{
	struct quota *quota = vfs->quota;
	const uint64_t journal = journal_bytes(vfs);

	look_at_all(vfs);

	scoped_lock(&quota->lock);
	quota->is_watched = quota->growing.size > 0;
	return (struct vfs_usage){quota->bytes + journal, quota->shared_bytes, quota->is_watched};
}

static bool try_reserve(struct vfs *vfs, uint64_t bytes)
{
	struct quota *quota = vfs->quota;
	scoped_lock(&vfs->changes);
	scoped_lock(&quota->lock);

	if (bytes > 0 &&
	    quota->bytes + quota->reserved + vfs->journal.size + bytes > quota->most_bytes)
		return false;
	quota->reserved += bytes;
	return true;
}

static void free_closed(struct vfs *vfs)
{
	scoped_lock(&vfs->changes);
	orphans_free_closed(vfs);
}

void vfs_free_closed(struct vfs *vfs)
{
	scoped_session(vfs);
	free_closed(vfs);
}

static void measure_growing(struct vfs *vfs)
{
	scoped_writer growing = {0};

	pthread_mutex_lock(&vfs->quota->lock);
	if (vfs->quota->growing.size > 0)
		wire_put_raw(&growing, vfs->quota->growing.data, vfs->quota->growing.size);
	pthread_mutex_unlock(&vfs->quota->lock);
	for_each_item(uint64_t, backing, growing)
		measure(vfs, *backing);
}

int quota_reserve(struct vfs *vfs, uint64_t bytes)
{
	/* What is small beside the limit cannot go far past it before the next measurement. */
	if (bytes > vfs->quota->most_bytes / 64)
		measure_growing(vfs);
	if (try_reserve(vfs, bytes))
		return 0;
	free_closed(vfs);
	measure_growing(vfs);
	return try_reserve(vfs, bytes) ? 0 : refuse(vfs, false);
}

void quota_settle(struct vfs *vfs, uint64_t bytes, uint64_t backing)
{
	if (backing)
		measure(vfs, backing);

	scoped_lock(&vfs->quota->lock);
	vfs->quota->reserved -= bytes;
}

void quota_apply_to(struct vfs *vfs, struct statfs *status)
{
	struct quota *quota = vfs->quota;
	const uint64_t unit = status->f_frsize > 0 ? (uint64_t)status->f_frsize : 1;

	scoped_lock(&quota->lock);

	/* No file system is quite empty, and programs rely on that. */
	const uint64_t blocks =
		(quota->most_bytes - MIN(quota->bytes + unit, quota->most_bytes)) / unit;

	status->f_blocks = MIN(status->f_blocks, quota->most_bytes / unit);
	status->f_bfree = MIN(status->f_bfree, blocks);
	status->f_bavail = MIN(status->f_bavail, blocks);
	status->f_files = MIN(status->f_files, quota->most_inodes);
	status->f_ffree =
		MIN(status->f_ffree, quota->most_inodes - MIN(quota->inodes, quota->most_inodes));
}
