#include "vfs/overlay/stale_fds.h"

#include <unistd.h>

#include "vfs/calls/open.h"
#include "vfs/tree/external.h"

struct search {
	struct vfs *vfs;
	pid_t tid;
	struct wire_writer *found;
};

static bool has_been_copied(struct node *node, struct file_id file)
{
	if (!node || node->type != S_IFREG)
		return false;

	scoped_lock(&node->lock);
	return node->state.backing && !same_file(file, node->backing_id);
}

static int visit(void *self, int number)
{
	const struct search *search = self;
	struct descriptor descriptor;
	struct description description;

	if (descriptor_identify(search->vfs, search->tid, number, &descriptor) < 0 ||
	    descriptor.handle)
		return 0;

	struct file_id file = file_id_of(&descriptor.real);

	/* What the operator handed in stays what it is. */
	if (has_been_copied(descriptor.node, file) && !foreign_is_inherited(search->vfs, file) &&
	    descriptor_describe(search->vfs, &descriptor, &description) == 0)
		wire_put_raw(search->found,
			     &(struct vfs_lagging){number, description.flags, description.position,
						   file},
			     sizeof(struct vfs_lagging));
	return 0;
}

int lagging_check(struct vfs *vfs, struct node *node)
{
	scoped_writer processes = {0};
	scoped_writer found = {0};

	if (!vfs->guests.moves_descriptors || !atomic_exchange(&node->opened_on_host, false))
		return 0;
	vfs->guests.list(vfs->guests.self, 0, &processes);
	for_each_item(pid_t, pid, processes) {
		descriptor_each(vfs, *pid, visit, &(struct search){vfs, *pid, &found});
		if (found.size > 0)
			return VFS_STALE_FDS;
	}
	return 0;
}

void vfs_list_lagging(struct vfs *vfs, pid_t tid, struct wire_writer *out)
{
	scoped_session(vfs);
	descriptor_each(vfs, tid, visit, &(struct search){vfs, tid, out});
}

int vfs_open_lagging(struct vfs *vfs, const struct vfs_lagging *lagging, struct host_fd *out)
{
	scoped_session(vfs);
	scoped_fd file = HOST_FD_NONE;
	struct node *node = identity_node(vfs, lagging->file);
	int err = has_been_copied(node, lagging->file)
			  ? open_content(vfs, node, lagging->flags & ~(O_ACCMODE | O_TRUNC), &file)
			  : -ESTALE;

	if (err == 0 && lseek(file.raw, lagging->position, SEEK_SET) < 0)
		err = last_error();
	if (err == 0)
		*out = host_fd_move(&file);
	return err;
}

off_t vfs_descriptor_position(struct vfs *vfs, pid_t tid, int number)
{
	const struct descriptor descriptor = {.tid = tid, .number = number};
	struct description description;
	int err = descriptor_describe(vfs, &descriptor, &description);

	return err < 0 ? err : description.position;
}
