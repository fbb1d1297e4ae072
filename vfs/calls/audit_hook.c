#include "vfs/calls/audit_hook.h"

#define CUT_MARK "..."

/* Of a path that is too long, the end is kept, so that no depth hides a change. */
static const char *path_of(const struct entry *entry, char room[PATH_MAX])
{
	char *start = room + PATH_MAX - 1;

	*start = '\0';
	for (; entry; entry = entry->parent->home) {
		const size_t length = strlen(entry->name);

		if (length + 1 + strlen(CUT_MARK) > (size_t)(start - room))
			return memcpy(start - strlen(CUT_MARK), CUT_MARK, sizeof(CUT_MARK) - 1);
		start = memcpy(start - length, entry->name, length);
		*--start = '/';
	}
	return start;
}

void audit_name(const struct vfs_caller *caller, enum vfs_change_kind kind, struct entry *entry,
		struct entry *to)
{
	char first[PATH_MAX];
	char second[PATH_MAX];

	if (vfs.guests.changed)
		vfs.guests.changed(caller->tid, kind, entry ? path_of(entry, first) : "/",
				   path_of(to, second));
}

void audit_file(const struct vfs_caller *caller, enum vfs_change_kind kind, struct node *node)
{
	if (kind != VFS_WRITTEN || !atomic_exchange(&node->use.audited, true))
		audit_name(caller, kind, node->home, NULL);
}

void audit_opening(const struct vfs_caller *caller, struct node *node, bool reads)
{
	const bool reads_decoy = reads && node->origin && entry_mount(node->origin)->is_decoy;
	char path[PATH_MAX];

	if (vfs.guests.opened && (reads_decoy || vfs.guests.changed))
		vfs.guests.opened(caller->tid, path_of(node->origin ?: node->home, path),
				  reads_decoy);
}
