/* inotify_add_watch(2), the one call of inotify that has a path. */
#include "vfs/inotify/inotify.h"
#include "vfs/permission.h"
#include "vfs/resolve.h"
#include "vfs/tree/channels.h"

#define KNOWN_FLAGS                                                                              \
	(IN_ALL_EVENTS | IN_UNMOUNT | IN_Q_OVERFLOW | IN_IGNORED | IN_ONLYDIR | IN_DONT_FOLLOW | \
	 IN_EXCL_UNLINK | IN_MASK_CREATE | IN_MASK_ADD | IN_ISDIR | IN_ONESHOT)

static int watch_once(const struct vfs_caller *caller, const struct descriptor *descriptor,
		      struct vfs_path path, uint32_t mask)
{
	struct place place = {0};
	int err = resolve_existing(caller, path, &place);
	struct node *node = place.node;

	if (err == 0 && (mask & IN_ONLYDIR) && !(node && node->directory))
		err = -ENOTDIR;
	if (err == 0)
		err = node && !node_state(node).withheld ? may_access(node, R_OK) : -EACCES;
	channels_take_back(); /* before, or the watch would hear them close */
	err = inotify_set_watch(descriptor, err, node, mask);
	channels_take_back();
	return err;
}

int vfs_watch_add(const struct vfs_caller *caller, int fd, struct vfs_path path, uint32_t mask)
{
	struct descriptor descriptor;

	if (!mask || (mask & ~KNOWN_FLAGS) || ((mask & IN_MASK_ADD) && (mask & IN_MASK_CREATE)))
		return -EINVAL;
	path.follow = !(mask & IN_DONT_FOLLOW);

	scoped_session();

	int err = descriptor_identify(caller->tid, fd, &descriptor);

	return err < 0 ? err : retry_while_stale(watch_once(caller, &descriptor, path, mask));
}
