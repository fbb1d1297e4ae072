#include "vfs/locks/owner.h"

#include "vfs/overlay/content.h"
#include "vfs/overlay/copy_up.h"
#include "vfs/overlay/stale_fds.h"
#include "vfs/tree/credentials.h"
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
	scoped_fd file = HOST_FD_NONE;
	int err = copy_up(descriptor->node, COPY_CONTENT);

	if (err == 0)
		err = stale_fds_check(descriptor->node);
	/* This is left for a descriptor that the tracer could not replace, and mends no copy of it.
	 */
	if (err == 0)
		err = open_content(descriptor->node, description->flags & (O_NONBLOCK | O_APPEND),
				   &file);
	if (err == 0 && lseek(file.raw, description->position, SEEK_SET) < 0)
		err = last_error();
	if (err == 0)
		err = request->replace(request->self, request->fd, file,
				       description->flags & O_CLOEXEC);
	return err < 0 ? err : descriptor_describe(caller->tid, request->fd, description);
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
		out->tagged = current.stand_in ? current.stand_in->name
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

static bool is_the_file(pid_t tid, int number, struct file_id file)
{
	struct descriptor descriptor;

	return descriptor_identify(tid, number, &descriptor) == 0 && !descriptor.path_only &&
	       same_file(descriptor_file(&descriptor), file);
}

/* A thread that has ended, the first one too, shows no descriptors, so the others are asked. */
static bool process_holds(const struct lock_owner *owner, struct file_id file)
{
	scoped_vector struct pid_list threads = vfs.guests.list(owner->pid);

	vector_for_each(tid, &threads) {
		scoped_vector struct fd_numbers numbers = {0};

		if (is_the_file(*tid, owner->fd, file))
			return true;
		if (owner->kind == OWNER_NUMBER)
			continue;

		const int err = descriptor_list(*tid, &numbers);

		vector_for_each(number, &numbers) {
			if (is_the_file(*tid, *number, file))
				return true;
		}
		if (err == -EMFILE || err == -ENOMEM || (err == 0 && numbers.count > 0))
			return err < 0;
	}
	return threads.failed;
}

bool lock_owner_alive(const struct lock_owner *owner, struct file_id file)
{
	if (owner->kind == OWNER_DESCRIPTION)
		return tag_in_use(owner->tagged, owner->tag);
	return process_holds(owner, file);
}
