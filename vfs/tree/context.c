#include "vfs/tree/context.h"

static struct vfs_context *create(struct node *cwd, mode_t umask)
{
	struct vfs_context *context = calloc(1, sizeof(*context));

	if (!context)
		return NULL;
	context->lock = (struct lock)LOCK_INIT(LOCK_CONTEXT);
	context->references = 1;
	context->cwd = node_pin(cwd);
	context->umask = umask;
	return context;
}

struct vfs_context *vfs_context_create(mode_t umask)
{
	return create(vfs.root, umask);
}

struct vfs_context *vfs_context_copy(struct vfs_context *context)
{
	scoped_lock(&context->lock);
	return create(context->cwd, context->umask);
}

struct vfs_context *vfs_context_share(struct vfs_context *context)
{
	context->references++;
	return context;
}

void vfs_context_release(struct vfs_context *context)
{
	if (!context || --context->references > 0)
		return;
	node_unpin(context->cwd);
	free(context);
}

void vfs_context_describe(struct vfs_context *context, struct vfs_task *out)
{
	out->cwd = context->cwd;
	out->umask = context->umask;
}

mode_t vfs_context_set_umask(struct vfs_context *context, mode_t umask)
{
	return atomic_exchange(&context->umask, umask & ACCESSPERMS);
}

void context_set_cwd(struct vfs_context *context, struct node *directory)
{
	scoped_lock(&context->lock);
	node_unpin(atomic_exchange(&context->cwd, node_pin(directory)));
}
