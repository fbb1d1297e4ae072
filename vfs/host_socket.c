#include "vfs/resolve.h"

int vfs_host_socket(const struct vfs_caller *caller, struct vfs_path path, char out[PATH_MAX])
{
	scoped_session(caller->vfs);
	struct place place;
	bool deleted;
	int err = resolve_existing(caller, path, &place);

	if (err < 0)
		return err;
	if (!place.node || place.node->type != S_IFSOCK ||
	    node_state(place.node).source != SOURCE_HOST)
		return -ENOTSOCK;
	return node_path(place.node, out, &deleted);
}
