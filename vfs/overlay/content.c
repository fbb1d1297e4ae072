#include "vfs/overlay/content.h"

#include "vfs/inotify/inotify.h"
#include "vfs/lower/lookup.h"
#include "vfs/lower/withhold.h"
#include "vfs/overlay/bases.h"
#include "vfs/overlay/change.h"
#include "vfs/overlay/copy_up.h"
#include "vfs/overlay/quota.h"
#include "vfs/overlay/stale_fds.h"
#include "vfs/tree/descriptor.h"
#include "vfs/tree/lookup_cache.h"
#include "vfs/tree/tags.h"

int content_hand_over(struct node *node, struct scratch_file *file, int flags, struct host_fd *out)
{
	struct statx status;
	int err = tag_add(*file, flags);

	cache_update_node(node);
	if (err == 0 && (access_for(flags) & W_OK)) {
		node->overlay.flushed = false;
		err = quota_note_writer(node, node->state.backing);
	}
	if (err == 0 && node->overlay.backing_id.inode == 0 &&
	    (err = stat_descriptor(file->fd, &status)) == 0) {
		node->overlay.backing_id = file_id_of(&status);
		if (!node->home)
			node->birth = node->state.attr.ctime = time_of(status.stx_ctime);
	}
	if (err == 0)
		err = identity_add(node->overlay.backing_id, node);
	if (err == 0)
		*out = host_fd_move(&file->fd);
	return err;
}

/* Other sandboxes would see a tag, so guests get it as they get a file of the host's. */
static int hand_over_frozen(struct node *node, struct scratch_file *file, struct host_fd *out)
{
	struct statx status;
	const int err =
		stat_descriptor(file->fd, &status) ?: identity_add(file_id_of(&status), node);

	node->use.opened_on_host = true;
	node->overlay.frozen_backing = node->state.backing;
	if (err == 0)
		*out = host_fd_move(&file->fd);
	return err;
}

static int open_backing(struct node *node, int flags, struct host_fd *out)
{
	scoped_scratch_file file = {HOST_FD_NONE};

	scoped_lock(&node->lock);
	if (!node->state.backing || node->overlay.dropped)
		return node->state.withheld ? -EACCES : -ESTALE;

	int err = scratch_open(vfs.scratch, scratch_content(node->state.backing), flags, &file);

	if (err < 0)
		return err;
	return node->state.is_frozen ? hand_over_frozen(node, &file, out)
				     : content_hand_over(node, &file, flags, out);
}

/* No FIFO or device is ever opened: the kernel refuses, or the inode is pinned and seen first. */
static int open_on_host(struct node *node, int flags, struct host_fd *out)
{
	scoped_pin pin = {HOST_FD_NONE};
	scoped_host_file file = {HOST_FD_NONE};
	struct statx status;
	int err = node->verdict ? -EAGAIN : lookup_open_origin(node, flags, &file, &status);

	if (err < 0 && (err = lookup_pin_origin(node, &pin, &status)) < 0)
		return err;
	node->use.opened_on_host = true;
	err = withhold_open(node, pin, flags, &file, &status);
	if (err == 0)
		err = identity_add(file_id_of(&status), node);
	if (err == 0)
		*out = host_fd_move(&file.fd);
	return err;
}

int open_content(struct node *node, int flags, struct host_fd *out)
{
	if (access_for(flags) & W_OK) {
		int err = node->use.executions > 0
				  ? -ETXTBSY
				  : copy_up(node, flags & O_TRUNC ? COPY_NO_CONTENT : COPY_CONTENT);

		if (err == 0)
			err = stale_fds_check(node);
		if (err < 0)
			return err;
		bases_unshare(node);
		if (flags & O_TRUNC)
			change_note_truncation(node, 0);
	} else if (node_state(node).is_frozen && inotify_wants_reads(node)) {
		copy_up(node,
			COPY_CONTENT); /* a watch of the shared file would hear other sandboxes */
	}
	if (state_has_hosts_content(node_state(node)))
		return open_on_host(node, flags, out);
	return open_backing(node, flags, out);
}
