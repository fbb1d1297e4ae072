#include "vfs/lower/attributes.h"

#include "vfs/tree/descriptor.h"
#include "vfs/tree/lookup_cache.h"

/* A memfd has no name, and lets anybody do anything. */
static void dress_view_file(const struct entry *entry, struct attributes *attr)
{
	const bool is_systems = entry->parent->mount->from_host && !entry->part->is_decoy;

	attr->mode = S_IFREG | entry->part->file_mode;
	attr->uid = is_systems ? 0 : vfs.operator_ids.uid;
	attr->gid = is_systems ? entry->part->file_group : vfs.operator_ids.gid;
	attr->links = 1;
}

static void take_attributes(struct node_state *state, const struct statx *status)
{
	struct attributes *attr = &state->attr;
	int64_t links = (int64_t)status->stx_nlink + state->link_delta;
	int64_t least = S_ISDIR(attr->mode) && !state->removed ? 2 : 0;

	if (!state->own_mode) {
		attr->mode = status->stx_mode;
		attr->uid = status->stx_uid;
		attr->gid = status->stx_gid;
	}
	if (state->is_metacopy
		    ? !same_time(time_of(status->stx_ctime), state->filled)
		    : !state->own_times || later_time(time_of(status->stx_ctime), attr->ctime)) {
		attr->atime = time_of(status->stx_atime);
		attr->mtime = time_of(status->stx_mtime);
		attr->ctime = time_of(status->stx_ctime);
	}
	if (state->is_metacopy) {
		state->filled = time_of(status->stx_ctime);
		links = attr->links;
	}
	/* A directory with one link says that its file system does not count them. */
	if (least > 0 && status->stx_nlink == 1)
		links = least = 1;
	attr->links = state->removed ? 0 : (uint32_t)(links < least ? least : links);
	attr->size = status->stx_size;
	attr->blocks = status->stx_blocks;
	attr->rdev = makedev(status->stx_rdev_major, status->stx_rdev_minor);
}

static bool shows_edit(const struct attributes *attr, const struct statx *status)
{
	return attr->size != status->stx_size ||
	       !same_time(attr->mtime, time_of(status->stx_mtime)) ||
	       !same_time(attr->ctime, time_of(status->stx_ctime));
}

static uint64_t status_expiry(const struct node *node, const struct statx *status,
			      const struct lease *lease)
{
	if (node->state.is_metacopy)
		return 0; /* an event expires only what has the host's name */
	if (!lease)
		return shows_edit(&node->state.attr, status) ? 0 : node->lower.expires;
	if (node->lower.recently_edited || freshness_edited_since(lease))
		return 0;
	/* A directory's watch does not hear of an edit through a name in another. */
	return !node->directory && status->stx_nlink > 1 ? lease->expires_unwatched
							 : lease->expires;
}

void attributes_take(struct node *node, const struct entry *origin, const struct statx *status,
		     const struct lease *lease)
{
	const size_t index = image_owner_index(status->stx_mtime.tv_nsec);

	node->lower.recently_edited =
		!entry_is_view_file(origin) && freshness_is_recent_edit(status);
	node->lower.expires = status_expiry(node, status, lease);
	take_attributes(&node->state, status);
	if (index < vfs.view.image_owner_count && entry_mount(origin)->is_image &&
	    !node->state.own_mode) {
		node->state.attr.uid = vfs.view.image_owners[index].uid;
		node->state.attr.gid = vfs.view.image_owners[index].gid;
		node->state.attr.mode |= vfs.view.image_owners[index].set_ids;
	}
	if (entry_is_view_file(origin))
		dress_view_file(origin, &node->state.attr);
	/* Descriptors of a file that the host has replaced must not get a copy of the new one. */
	if (node->state.is_metacopy && node->inode != status->stx_ino)
		identity_remove(node_file_id(node));
	node->device = file_id_of(status).device;
	node->inode = status->stx_ino;
	node->birth = birth_of(status);
}

uint64_t attributes_name_expiry(const struct entry *entry, const struct lease *lease)
{
	const struct node *node = entry->node;

	/* Every path below would be slow, so a directory is given up less readily. */
	if (node && node->directory)
		return entry->parent->lower.recently_edited && node->lower.recently_edited
			       ? 0
			       : lease->expires;
	if (entry->parent->lower.recently_edited || (node && node->lower.recently_edited))
		return 0;
	return node && node->lower.shared ? lease->expires_unwatched : lease->expires;
}

void attributes_lose_directory(struct node *node)
{
	if (!atomic_exchange(&node->directory->gone, true))
		freshness_expire_directory(node);

	/* One that an earlier run recorded may never have been seen in this one. */
	scoped_lock(&node->lock);
	if (node->inode != 0)
		return;
	node->inode = FIRST_SYNTHETIC_INODE + ++vfs.last_id;
	if (node->state.attr.mode == S_IFDIR)
		node->state.attr = (struct attributes){.mode = S_IFDIR | 0755,
						       .uid = vfs.operator_ids.uid,
						       .gid = vfs.operator_ids.gid,
						       .links = 1};
}

void attributes_inherit(struct node *node, struct node *parent)
{
	scoped_lock(&node->lock);
	if (node->device == 0)
		node->device = parent->device;
	if (node->state.source == SOURCE_SCRATCH)
		node->mount = parent->mount;
	cache_update_node(node);
}
