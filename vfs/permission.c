#include "vfs/permission.h"

#include <unistd.h>

#include "vfs/lower/denied.h"
#include "vfs/lower/lookup.h"

int credentials_load(struct credentials *credentials)
{
	int count = getgroups(0, NULL);

	if (count < 0)
		return last_error();
	credentials->uid = geteuid();
	credentials->gid = getegid();
	credentials->groups = calloc((size_t)count + 1, sizeof(gid_t));
	if (!credentials->groups)
		return -ENOMEM;
	credentials->group_count = (size_t)count;
	return getgroups(count, credentials->groups) < 0 ? last_error() : 0;
}

bool in_group(const struct vfs *vfs, gid_t gid)
{
	const struct credentials *credentials = &vfs->credentials;

	for (size_t i = 0; i < credentials->group_count; i++) {
		if (credentials->groups[i] == gid)
			return true;
	}
	return gid == credentials->gid;
}

static int granted(const struct vfs *vfs, const struct attributes *attr)
{
	if (is_root(vfs))
		return R_OK | W_OK | (S_ISDIR(attr->mode) || (attr->mode & 0111) ? X_OK : 0);
	if (attr->uid == vfs->credentials.uid)
		return (int)(attr->mode >> 6) & 7;
	return (int)(in_group(vfs, attr->gid) ? attr->mode >> 3 : attr->mode) & 7;
}

/* An access control list on the host can grant what the mode does not show. */
static bool host_grants(struct vfs *vfs, struct node *node, int mode)
{
	struct entry *origin = node->origin;
	struct host_pin parent;

	return lookup_host_parent(vfs, origin, &parent) == 0 &&
	       host_access(parent, origin->name, mode) == 0;
}

int may_access(struct vfs *vfs, struct node *node, int mode)
{
	if (mode == X_OK && node->directory && is_root(vfs))
		return 0;

	struct node_state state = node_state(node);
	int content = node->directory ? R_OK : R_OK | W_OK | X_OK;

	if ((state.withheld || node->denied_copy) && (mode & content))
		return -EACCES;
	if ((granted(vfs, &state.attr) & mode) == mode)
		return 0;
	if (state.source == SOURCE_HOST && !state.own_mode && !may_own(vfs, &state.attr) &&
	    host_grants(vfs, node, mode))
		return 0;
	return -EACCES;
}

int permission_certain(const struct vfs *vfs, const struct node *node)
{
	int modes = granted(vfs, &node->state.attr);

	if (node->state.withheld || node->denied_copy)
		modes &= node->directory ? ~R_OK : 0;
	if (node->directory && node->directory->barred)
		modes &= ~X_OK;
	return may_change(node) < 0 ? modes & ~W_OK : modes;
}

/* For --deny-read, the path that the rule matched, whatever the guest has renamed. */
static const char *path_to_report(const struct vfs *vfs, struct node *node, char buffer[PATH_MAX])
{
	const struct entry *home = node->home;
	const struct entry *denied =
		home ? deny_rules_cover_copy(&vfs->deny_rules, home, node) : NULL;
	bool deleted;

	if (denied)
		return entry_host_path(denied, buffer, PATH_MAX);
	return node_path(node, buffer, &deleted) > 0 ? buffer : NULL;
}

int may_read_content(const struct vfs_caller *caller, struct node *node, int mode)
{
	struct vfs *vfs = caller->vfs;
	int err = may_access(vfs, node, mode);

	if (err == 0)
		return 0;

	struct node_state state = node_state(node);
	char buffer[PATH_MAX];

	/* Where the mode refuses it anyway, no option of cordon's would help. */
	if (!(state.withheld || node->denied_copy) || (granted(vfs, &state.attr) & mode) != mode ||
	    node->off_limits || mount_is_kernel(node->mount))
		return err;

	const char *path = path_to_report(vfs, node, buffer);

	if (path)
		vfs->guests.denied_read(vfs->guests.self, caller->tid, path);
	return err;
}

int may_change(const struct node *node)
{
	const struct mount *mount = node->mount;

	if (mount_is_kernel(mount))
		return -EPERM;
	return mount->read_only ? -EROFS : 0;
}

int may_add_name(struct vfs *vfs, struct node *directory)
{
	if (directory_removed(directory))
		return -ENOENT;

	int err = may_change(directory);

	if (err < 0)
		return err == -EPERM ? -EACCES : err;
	return may_access(vfs, directory, W_OK | X_OK);
}

int may_remove_name(struct vfs *vfs, struct entry *entry, struct node *node)
{
	int err = may_add_name(vfs, entry->parent);

	if (err < 0)
		return err;

	struct attributes parent = node_state(entry->parent).attr;
	struct attributes victim = node_state(node).attr;

	if ((parent.mode & S_ISVTX) && !may_own(vfs, &parent) && !may_own(vfs, &victim))
		return -EPERM;
	return 0;
}
