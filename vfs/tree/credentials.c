#include "vfs/tree/credentials.h"

#include <unistd.h>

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

bool in_group(gid_t gid)
{
	const struct credentials *credentials = &vfs.credentials;

	for (size_t i = 0; i < credentials->group_count; i++) {
		if (credentials->groups[i] == gid)
			return true;
	}
	return gid == credentials->gid;
}

int mode_grants(const struct attributes *attr)
{
	if (is_root())
		return R_OK | W_OK | (S_ISDIR(attr->mode) || (attr->mode & 0111) ? X_OK : 0);
	if (attr->uid == vfs.credentials.uid)
		return (int)(attr->mode >> 6) & 7;
	return (int)(in_group(attr->gid) ? attr->mode >> 3 : attr->mode) & 7;
}

int may_change(const struct node *node)
{
	const struct mount *mount = node->mount;

	if (mount_is_kernel(mount))
		return -EPERM;
	return mount->read_only ? -EROFS : 0;
}

int permission_certain(const struct node *node)
{
	int modes = mode_grants(&node->state.attr);

	if (node->state.withheld || node->lower.denied_copy)
		modes &= node->directory ? ~R_OK : 0;
	if (node->directory && node->directory->barred)
		modes &= ~X_OK;
	return may_change(node) < 0 ? modes & ~W_OK : modes;
}
