/* The working directory and the umask. The kernel's own, for a guest, mean nothing. */
#include "vfs/tree/context.h"

#include "vfs/permission.h"
#include "vfs/resolve.h"
#include "vfs/tree/lookup_cache.h"

struct vfs_context {
	pthread_mutex_t lock; /* keeps `cwd` pinned while a copy, made outside a session, pins it */
	atomic_uint references;
	struct node *_Atomic cwd;
	atomic_uint umask;
};

static struct vfs_context *create(struct node *cwd, mode_t umask)
{
	struct vfs_context *context = calloc(1, sizeof(*context));

	if (!context)
		return NULL;
	pthread_mutex_init(&context->lock, NULL);
	context->references = 1;
	context->cwd = node_pin(cwd);
	context->umask = umask;
	return context;
}

struct vfs_context *vfs_context_create(struct vfs *vfs, mode_t umask)
{
	return create(vfs->root, umask);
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

struct node *context_cwd(struct vfs_context *context)
{
	return context->cwd;
}

mode_t context_umask(struct vfs_context *context)
{
	return context->umask;
}

int vfs_chdir(const struct vfs_caller *caller, struct vfs_path path)
{
	scoped_session(caller->vfs);
	struct place place;
	int err = resolve_existing(caller, path, &place);

	if (err < 0)
		return err;
	if (!place.node || !place.node->directory)
		return -ENOTDIR;
	err = place.node->directory->barred ? -EACCES : may_access(caller->vfs, place.node, X_OK);
	if (err < 0)
		return err;

	scoped_lock(&caller->context->lock);
	node_unpin(atomic_exchange(&caller->context->cwd, node_pin(place.node)));
	answers_note_move(caller->vfs);
	return 0;
}

int vfs_getcwd(const struct vfs_caller *caller, char out[PATH_MAX])
{
	scoped_session(caller->vfs);
	bool deleted;

	answers_note_cwd(caller);
	answers_note_way(caller->vfs, caller->context->cwd);

	scoped_lock(&caller->vfs->changes); /* no rename may tear the path */

	int length = node_path(caller->context->cwd, out, &deleted);

	return deleted ? -ENOENT : length;
}
