#include "vfs/locks/owner.h"

#include "vfs/overlay/copy_up.h"
#include "vfs/overlay/host_tags.h"
#include "vfs/overlay/stale_fds.h"
#include "vfs/overlay/stale_maps.h"
#include "vfs/tree/credentials.h"
#include "vfs/tree/tags.h"

/* A search of the whole table at each lock would slow a server with thousands of descriptors. */
enum {
	NEIGHBOUR_REACH = 8
};

int lock_owner_prepare(const struct vfs_caller *caller, const struct vfs_lock_request *request,
		       const struct descriptor *descriptor)
{
	struct node *node = descriptor->node;
	scoped_fd file = HOST_FD_NONE;
	struct vfs_stale_fd stale;

	if (!descriptor_is_of_host(descriptor))
		return 0;
	if (request->style != VFS_LOCK_POSIX)
		node->use.wants_tags = true;
	else if (!state_has_own_content(node_state(node)))
		return 0;
	if (!stale_fd_describe(descriptor, &stale))
		return 0;
	if (!host_tags_make_room(stale.file) && may_change(node) == 0)
		copy_up(node, COPY_CONTENT);
	if (vfs.guests.replaces_descriptors && !caller->wait->has_asked_tracer) {
		stale_maps_add(node);
		return VFS_STALE_FDS;
	}

	/* This is for a descriptor that the tracer could not replace. It mends no copy of it. */
	int err = vfs_reopen_stale_fd(&stale, &file);

	if (err == 0)
		err = request->replace(request->self, request->fd, file, stale.flags & O_CLOEXEC);
	return err < 0 ? -ENOLCK : 1;
}

struct lock_owner lock_owner_of(const struct vfs_caller *caller, enum vfs_lock_style style,
				const struct descriptor *descriptor, uint64_t tag)
{
	struct lock_owner owner = {
		.kind = OWNER_PROCESS, .pid = caller->pid, .fd = descriptor->number};

	if (style == VFS_LOCK_POSIX)
		return owner;
	owner.tag = descriptor_is_of_host(descriptor) ? host_tag_of(descriptor) : tag;
	owner.kind = owner.tag && descriptor->node ? OWNER_DESCRIPTION : OWNER_NUMBER;
	owner.real = file_id_of(&descriptor->real);
	owner.stand_in = descriptor->stand_in;
	return owner;
}

bool lock_owner_same(const struct lock_owner *left, const struct lock_owner *right)
{
	if (left->kind != right->kind)
		return false;
	if (left->kind == OWNER_DESCRIPTION)
		return left->tag == right->tag;
	return left->pid == right->pid && (left->kind == OWNER_PROCESS || left->fd == right->fd);
}

static bool is_the_file(pid_t tid, int number, struct file_id file, bool if_in_doubt)
{
	struct descriptor descriptor;
	const int err = descriptor_identify(tid, number, &descriptor);

	if (err != 0)
		return if_in_doubt && (err == -EMFILE || err == -ENOMEM);
	return !descriptor.path_only && same_file(descriptor_file(&descriptor), file);
}

void lock_owner_find_neighbours(struct lock_owner *owner, const struct descriptor *descriptor)
{
	for (int i = 0; i <= 2 * NEIGHBOUR_REACH; i++) {
		if (is_the_file(descriptor->tid, owner->fd + i - NEIGHBOUR_REACH,
				descriptor_file(descriptor), false))
			owner->neighbours |= 1U << i;
	}
}

static bool has_them_all(pid_t tid, const struct lock_owner *owner, struct file_id file)
{
	for (int i = 0; i <= 2 * NEIGHBOUR_REACH; i++) {
		if ((i == NEIGHBOUR_REACH || (owner->neighbours & 1U << i)) &&
		    !is_the_file(tid, owner->fd + i - NEIGHBOUR_REACH, file, true))
			return false;
	}
	return true;
}

/* A thread that has ended, the first one too, shows no descriptors, so the others are asked. */
static bool process_holds(const struct lock_owner *owner, struct file_id file)
{
	scoped_vector struct pid_list threads = vfs.guests.list(owner->pid);

	vector_for_each(tid, &threads) {
		if (has_them_all(*tid, owner, file))
			return true;
	}
	return threads.failed;
}

/* A tag moves from the host's file to the copy, so they are asked in that order. */
static bool description_is_open(const struct lock_owner *owner)
{
	if (owner->stand_in)
		return tag_in_use(owner->stand_in->name, owner->tag);
	if (host_tag_in_use(owner->tag))
		return true;

	struct node *node = identity_node(owner->real);
	const uint64_t backing = node ? node_state(node).backing : 0;

	return backing && tag_in_use(scratch_content(backing), owner->tag);
}

bool lock_owner_alive(const struct lock_owner *owner, struct file_id file)
{
	if (owner->opened_since.tag &&
	    !tag_in_use(scratch_content(owner->opened_since.backing), owner->opened_since.tag))
		return false;
	return owner->kind == OWNER_DESCRIPTION ? description_is_open(owner)
						: process_holds(owner, file);
}
