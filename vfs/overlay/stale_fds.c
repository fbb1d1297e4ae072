#include "vfs/overlay/stale_fds.h"

#include "vfs/overlay/content.h"
#include "vfs/overlay/host_tags.h"
#include "vfs/overlay/stale_maps.h"
#include "vfs/overlay/stand_ins.h"
#include "vfs/tree/channels.h"
#include "vfs/tree/external.h"
#include "vfs/tree/tags.h"

bool descriptor_is_of_host(const struct descriptor *descriptor)
{
	const struct file_id file = file_id_of(&descriptor->real);
	struct node *node = descriptor->node;

	/* What the operator handed in stays what it is. */
	if (!node || node->type != S_IFREG || descriptor->stand_in ||
	    mount_is_kernel(node->mount) || external_is_inherited(file))
		return false;

	scoped_lock(&node->lock);
	return !same_file(file, node->overlay.backing_id);
}

bool stale_fd_describe(const struct descriptor *descriptor, struct vfs_stale_fd *out)
{
	struct node *node = descriptor->node;
	struct description info;

	if (!descriptor_is_of_host(descriptor))
		return false;

	const uint64_t tag = node->use.wants_tags ? host_tag_of(descriptor) : 0;

	if (!(state_has_own_content(node_state(node)) || node->use.spoiled ||
	      (node->use.wants_tags && !tag)) ||
	    descriptor_describe(descriptor->tid, descriptor->number, &info) < 0)
		return false;
	*out = (struct vfs_stale_fd){descriptor->tid,
				     descriptor->number,
				     info.flags,
				     info.position,
				     file_id_of(&descriptor->real),
				     tag};
	return true;
}

void vfs_list_stale_fds(pid_t tid, struct vfs_stale_fds *out)
{
	scoped_session();
	scoped_vector struct fd_numbers numbers = {0};
	struct descriptor descriptor;
	struct vfs_stale_fd stale;

	descriptor_list(tid, &numbers);
	vector_for_each(number, &numbers) {
		if (descriptor_identify(tid, *number, &descriptor) == 0 &&
		    stale_fd_describe(&descriptor, &stale))
			vector_push(out, stale);
	}
}

int stale_fds_check(struct node *node)
{
	if (!vfs.guests.replaces_descriptors || !node || !state_has_own_content(node_state(node)) ||
	    !atomic_exchange(&node->use.opened_on_host, false))
		return 0;

	scoped_vector struct pid_list processes = vfs.guests.list(0);
	scoped_vector struct vfs_stale_fds found = {0};

	channels_take_back(); /* a stub then refuses any that is on its way */
	vector_for_each(pid, &processes) {
		/* In this order, because a mapping is made before its descriptor is closed. */
		vfs_list_stale_fds(*pid, &found);
		if (found.count > 0 || stale_maps_exist(*pid, node)) {
			stale_maps_add(node);
			return VFS_STALE_FDS;
		}
	}
	return 0;
}

static int reopen_copy(struct node *node, const struct vfs_stale_fd *stale, struct host_fd *out)
{
	const int err = open_content(node, stale->flags & ~(O_ACCMODE | O_TRUNC), out);

	return err == 0 && stale->tag ? tag_replace((struct scratch_file){*out}, stale->tag) : err;
}

int descriptor_reopen_hosts(const struct descriptor *descriptor, int flags, struct host_fd *out)
{
	scoped_pin pin = {HOST_FD_NONE};
	struct host_file file = {HOST_FD_NONE};
	const int err = descriptor_pin_same(descriptor, &pin) ?: host_open(pin, flags, &file);

	if (err == 0)
		*out = file.fd;
	return err;
}

int vfs_reopen_stale_fd(const struct vfs_stale_fd *stale, struct host_fd *out)
{
	scoped_session();
	scoped_fd file = HOST_FD_NONE;
	struct descriptor descriptor;

	if (descriptor_identify(stale->tid, stale->number, &descriptor) < 0 ||
	    !descriptor_is_of_host(&descriptor))
		return -ESTALE;
	if (descriptor.node->use.spoiled)
		return stand_in_open(descriptor.node, O_PATH, false, out);

	int err = state_has_own_content(node_state(descriptor.node))
			  ? reopen_copy(descriptor.node, stale, &file)
		  : stale->tag ? -ESTALE
			       : descriptor_reopen_hosts(&descriptor, stale->flags, &file) ?: host_tag_add(file, file_id_of(&descriptor.real));

	if (err == 0 && lseek(file.raw, stale->position, SEEK_SET) < 0)
		err = last_error();
	if (err == 0)
		*out = host_fd_move(&file);
	return err;
}

off_t vfs_descriptor_position(pid_t tid, int number)
{
	struct description description;
	int err = descriptor_describe(tid, number, &description);

	return err < 0 ? err : description.position;
}
