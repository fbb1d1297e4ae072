#include "vfs/lower/git_directory.h"

#include "vfs/lower/origin.h"

/* A linked worktree's has no objects of its own. */
bool is_git_directory(struct node *directory)
{
	struct host_pin host;
	struct statx status;

	if (directory->directory->has_git_snapshot)
		return true;
	return directory->directory->shows_host && origin_directory(directory, &host) == 0 &&
	       stat_name(host.fd, "HEAD", &status) == 0 &&
	       (stat_name(host.fd, "objects", &status) == 0 ||
		stat_name(host.fd, "commondir", &status) == 0);
}

struct node *git_directory_of(const struct entry *entry)
{
	for (; entry && entry->parent->mount->kind == MOUNT_TARGET; entry = entry->parent->origin) {
		if (git_is_state_name(entry->name) && is_git_directory(entry->parent))
			return entry->parent;
	}
	return NULL;
}

bool git_directory_holds(const struct entry *entry)
{
	while (entry && entry->parent->mount->kind == MOUNT_TARGET &&
	       !is_git_directory(entry->parent))
		entry = entry->parent->origin;
	return entry && entry->parent->mount->kind == MOUNT_TARGET;
}
