#include "vfs/overlay/getattr.h"

#include <sys/param.h>

#include "vfs/lower/lookup.h"
#include "vfs/tree/lookup_cache.h"
#include "vfs/tree/owners.h"
#include "vfs/tree/tags.h"

static struct statx_timestamp stamp_of(struct timespec time)
{
	return (struct statx_timestamp){.tv_sec = time.tv_sec, .tv_nsec = (uint32_t)time.tv_nsec};
}

static void take_from_backing(struct node_state *state, const struct statx *backing)
{
	struct attributes *attr = &state->attr;
	struct timespec ctime = time_of(backing->stx_ctime);
	bool untouched = same_time(ctime, state->filled) &&
			 same_time(time_of(backing->stx_mtime), attr->mtime);

	attr->size = backing->stx_size;
	attr->mtime = time_of(backing->stx_mtime);
	if (state->is_frozen)
		return; /* other sandboxes change its other times */
	if (!untouched && later_time(ctime, attr->ctime))
		attr->ctime = ctime;
	attr->blocks = backing->stx_blocks;
	attr->atime = time_of(backing->stx_atime);
}

static void fill(struct node *node, const struct attributes *attr, struct timespec birth,
		 struct statx *out)
{
	*out = (struct statx){
		.stx_mask = STATX_BASIC_STATS | STATX_MNT_ID | (birth.tv_sec ? STATX_BTIME : 0),
		.stx_mnt_id = 1U + node->mount->id,
		.stx_attributes = is_mount_root(node) ? STATX_ATTR_MOUNT_ROOT : 0,
		.stx_attributes_mask = STATX_ATTR_MOUNT_ROOT,
		.stx_blksize = SHOWN_BLOCK_SIZE,
		.stx_nlink = attr->links,
		.stx_uid = owner_shown(attr).uid,
		.stx_gid = owner_shown(attr).gid,
		.stx_mode = (uint16_t)attr->mode,
		.stx_ino = node->inode,
		.stx_size = attr->size,
		.stx_blocks = attr->blocks,
		.stx_atime = stamp_of(attr->atime),
		.stx_btime = stamp_of(birth),
		.stx_ctime = stamp_of(attr->ctime),
		.stx_mtime = stamp_of(attr->mtime),
		.stx_rdev_major = major(attr->rdev),
		.stx_rdev_minor = minor(attr->rdev),
		.stx_dev_major = major(node->device),
		.stx_dev_minor = minor(node->device),
	};
}

/* Only through a descriptor can its size or times change unseen. The caller holds its lock. */
static bool stat_if_closed(struct node *node, struct statx *out)
{
	scoped_scratch_file file = {HOST_FD_NONE};

	return node->cached && !node->origin &&
	       scratch_peek(vfs.scratch, node->state.backing, &file) == 0 &&
	       !tag_is_held(file, 0) && stat_descriptor(file.fd, out) == 0;
}

int node_getattr(struct node *node, const struct statx *real, struct statx *out)
{
	struct statx backing;

	if (real && same_file(file_id_of(real), node_file_id(node)))
		lookup_take_status(node, real, NULL);
	else
		lookup_revalidate(node);

	scoped_lock(&node->lock);

	struct node_state state = node->state;
	bool is_closed = false;

	/* A frozen file that guests have removed may have lost its name by now. */
	if (state.backing &&
	    !(real && (state.is_frozen ? !same_file(file_id_of(real), node_file_id(node))
				       : same_file(file_id_of(real), node->overlay.backing_id)))) {
		is_closed = !real && stat_if_closed(node, &backing);

		const int err = is_closed ? 0
					  : scratch_stat(vfs.scratch,
							 scratch_content(state.backing), &backing);

		if (err < 0)
			return err == -ENOENT ? -EIO : err;
		real = &backing;
	}
	if (state.backing)
		take_from_backing(&state, real);
	else if (node->lower.substituted) /* the host's blocks would tell how much was left out */
		state.attr.blocks = roundup(state.attr.size, SHOWN_BLOCK_SIZE) / S_BLKSIZE;
	if (is_closed)
		cache_settle_node(node, &state.attr);
	fill(node, &state.attr, node->birth, out);
	return 0;
}
