#include "vfs/overlay/stale_fds.h"

#include "vfs/tree/external.h"

bool stale_fds_include(struct node *node, struct file_id file)
{
	if (!node || node->type != S_IFREG)
		return false;

	scoped_lock(&node->lock);
	return node->state.backing && !same_file(file, node->overlay.backing_id);
}

static void list_stale(pid_t tid, struct vfs_stale_fds *out)
{
	scoped_vector struct fd_numbers numbers = {0};
	struct descriptor descriptor;
	struct description info;

	descriptor_list(tid, &numbers);
	vector_for_each(number, &numbers) {
		if (descriptor_identify(tid, *number, &descriptor) < 0 || descriptor.stand_in)
			continue;

		const struct file_id file = file_id_of(&descriptor.real);

		/* What the operator handed in stays what it is. */
		if (stale_fds_include(descriptor.node, file) && !external_is_inherited(file) &&
		    descriptor_describe(tid, *number, &info) == 0)
			vector_push(out, (struct vfs_stale_fd){*number, info.flags, info.position,
							       file});
	}
}

int stale_fds_check(struct node *node)
{
	if (!vfs.guests.replaces_descriptors || !atomic_exchange(&node->use.opened_on_host, false))
		return 0;

	scoped_vector struct pid_list processes = vfs.guests.list(0);
	scoped_vector struct vfs_stale_fds found = {0};

	for (size_t i = 0; i < processes.count && found.count == 0; i++)
		list_stale(processes.items[i], &found);
	return found.count > 0 ? VFS_STALE_FDS : 0;
}

void vfs_list_stale_fds(pid_t tid, struct vfs_stale_fds *out)
{
	scoped_session();
	list_stale(tid, out);
}

off_t vfs_descriptor_position(pid_t tid, int number)
{
	struct description description;
	int err = descriptor_describe(tid, number, &description);

	return err < 0 ? err : description.position;
}
