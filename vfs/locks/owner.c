#include "vfs/locks/owner.h"

#include <unistd.h>

#include "vfs/calls/open.h"
#include "vfs/overlay/copy_up.h"
#include "vfs/overlay/stale_fds.h"
#include "vfs/overlay/stand_ins.h"
#include "vfs/permission.h"
#include "vfs/tree/tags.h"

static bool can_be_tagged(struct node *node)
{
	return node && node->type == S_IFREG && may_change(node) == 0 && !node_state(node).withheld;
}

/* A description of the host's file carries no tag, so the guest gets one of the scratch copy. */
static int replace_with_tagged(const struct vfs_caller *caller,
			       const struct vfs_lock_request *request,
			       struct descriptor *descriptor, struct description *description)
{
	struct vfs *vfs = caller->vfs;
	scoped_fd file = HOST_FD_NONE;
	int err = copy_up(vfs, descriptor->node, COPY_CONTENT);

	if (err == 0)
		err = lagging_check(vfs, descriptor->node);
	/* This is left for a descriptor that could not follow, and replaces no other copy of it. */
	if (err == 0)
		err = open_content(vfs, descriptor->node,
				   description->flags & (O_NONBLOCK | O_APPEND), &file);
	if (err == 0 && lseek(file.raw, description->position, SEEK_SET) < 0)
		err = last_error();
	if (err == 0)
		err = request->replace(request->self, request->fd, file,
				       description->flags & O_CLOEXEC);
	return err < 0 ? err : descriptor_describe(vfs, descriptor, description);
}

int lock_owner_find(const struct vfs_caller *caller, const struct vfs_lock_request *request,
		    const struct descriptor *descriptor, const struct description *description,
		    bool acquiring, struct lock_owner *out)
{
	struct descriptor current = *descriptor;
	struct description described = *description;

	*out = (struct lock_owner){.kind = OWNER_PROCESS, .pid = caller->pid, .fd = request->fd};
	if (request->style == VFS_LOCK_POSIX)
		return 0;
	if (!described.tag && acquiring && can_be_tagged(current.node) &&
	    (described.flags & O_ACCMODE) == O_RDONLY) {
		int err = replace_with_tagged(caller, request, &current, &described);

		if (err < 0 && err != -ESTALE)
			return err;
	}
	out->kind = described.tag && current.node ? OWNER_DESCRIPTION : OWNER_NUMBER;
	if (out->kind == OWNER_DESCRIPTION) {
		out->tag = described.tag;
		out->tagged = current.handle ? current.handle->name
					     : scratch_content(node_state(current.node).backing);
	}
	return 0;
}

bool lock_owner_same(const struct lock_owner *left, const struct lock_owner *right)
{
	if (left->kind != right->kind)
		return false;
	if (left->kind == OWNER_DESCRIPTION)
		return left->tag == right->tag;
	return left->pid == right->pid && (left->kind == OWNER_PROCESS || left->fd == right->fd);
}

struct search {
	struct vfs *vfs;
	pid_t tid;
	struct file_id file;
	bool has_descriptors;
};

static int is_the_file(void *self, int number)
{
	struct search *search = self;
	struct descriptor descriptor;

	search->has_descriptors = true;
	return descriptor_identify(search->vfs, search->tid, number, &descriptor) == 0 &&
	       !descriptor.path_only && same_file(descriptor_file(&descriptor), search->file);
}

/* A thread that has ended, the first one too, shows no descriptors, so the others are asked. */
static bool process_holds(struct vfs *vfs, const struct lock_owner *owner, struct file_id file)
{
	scoped_writer threads = {0};

	vfs->guests.list(vfs->guests.self, owner->pid, &threads);
	for (size_t i = 0; i < threads.size / sizeof(pid_t); i++) {
		struct search search = {vfs, ((pid_t *)threads.data)[i], file, false};

		if (is_the_file(&search, owner->fd))
			return true;
		if (owner->kind == OWNER_NUMBER)
			continue;
		search.has_descriptors = false;

		int result = descriptor_each(vfs, search.tid, is_the_file, &search);

		if (result > 0 || result == -EMFILE || result == -ENOMEM)
			return true;
		if (result == 0 && search.has_descriptors)
			return false;
	}
	return threads.failed;
}

bool lock_owner_alive(struct vfs *vfs, const struct lock_owner *owner, struct file_id file)
{
	if (owner->kind == OWNER_DESCRIPTION)
		return tag_in_use(vfs->scratch, owner->tagged, owner->tag);
	return process_holds(vfs, owner, file);
}
