#include "vfs/permission.h"

#include <unistd.h>

#include "vfs/lower/denied.h"
#include "vfs/lower/origin.h"

/* An access control list on the host can grant what the mode does not show. */
static bool host_grants(struct node *node, int mode)
{
	struct entry *origin = node->origin;
	struct host_pin parent;

	return origin_parent(origin, &parent) == 0 && host_access(parent, origin->name, mode) == 0;
}

int may_access(struct node *node, int mode)
{
	if (mode == X_OK && node->directory && has_capability(CAP_DAC_OVERRIDE))
		return 0;

	struct node_state state = node_state(node);
	int content = node->directory ? R_OK : R_OK | W_OK | X_OK;

	if ((state.withheld || node->lower.denied_copy) && (mode & content))
		return -EACCES;
	if (mode_allows(&state.attr, mode))
		return 0;
	/* On Linux, a terminal belongs to the user who has made it. */
	if (node->type == S_IFCHR && node->mount->kind == MOUNT_DEV && !(mode & X_OK))
		return 0;
	if (state.source == SOURCE_HOST && !state.own_mode && !may_own(&state.attr) &&
	    !vfs_users_can_change() && host_grants(node, mode))
		return 0;
	return -EACCES;
}

/* The host's path, which a rule has matched or an option must name, despite any renames. */
static const char *path_to_report(struct node *node, char buffer[PATH_MAX])
{
	const struct entry *home = node->home;
	const struct entry *denied = home ? deny_rules_cover_copy(home, node) : NULL;

	return entry_host_path(denied ? denied : node->origin, buffer, PATH_MAX);
}

int may_read_content(const struct vfs_caller *caller, struct node *node, int mode)
{
	int err = may_access(node, mode);

	if (err == 0)
		return 0;

	struct node_state state = node_state(node);
	char buffer[PATH_MAX];

	/* Where the mode refuses it anyway, no option of cordon's would help. */
	if (!(state.withheld || node->lower.denied_copy) || !mode_allows(&state.attr, mode) ||
	    node->lower.off_limits || mount_is_kernel(node->mount))
		return err;

	const char *path = path_to_report(node, buffer);

	if (path)
		vfs.guests.denied_read(caller->tid, path);
	return err;
}

int may_enter(struct node *directory)
{
	return directory->directory->barred ? -EACCES : may_access(directory, X_OK);
}

int may_add_name(struct node *directory)
{
	if (directory_removed(directory))
		return -ENOENT;

	int err = may_change(directory);

	if (err < 0)
		return err == -EPERM ? -EACCES : err;
	return may_access(directory, W_OK | X_OK);
}

int may_remove_name(struct entry *entry, struct node *node)
{
	int err = may_add_name(entry->parent);

	if (err < 0)
		return err;

	struct attributes parent = node_state(entry->parent).attr;
	struct attributes victim = node_state(node).attr;

	if ((parent.mode & S_ISVTX) && !may_own(&parent) && !may_own(&victim))
		return -EPERM;
	return 0;
}
