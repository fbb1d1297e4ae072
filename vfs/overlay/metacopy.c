#include "vfs/overlay/metacopy.h"

#include "vfs/lower/attributes.h"
#include "vfs/lower/git_directory.h"
#include "vfs/overlay/bases.h"
#include "vfs/permission.h"
#include "vfs/tree/descriptor.h"

/* A smaller file is copied, which keeps its base and frees it from the host's. */
static bool is_large(uint64_t size)
{
	return size > 1 << 20 || vfs.view.metacopies_small_files;
}

/* Only the project is sure to be shown in every later run. */
static bool lies_in_project(const struct entry *origin, const struct statx *status)
{
	return origin && !origin->part && origin->parent->mount->kind == MOUNT_TARGET &&
	       entry_shows_host(origin) && S_ISREG(status->stx_mode) &&
	       !(status->stx_attributes & STATX_ATTR_MOUNT_ROOT);
}

bool metacopy_suits(struct node *node, const struct statx *status)
{
	if (!is_large(status->stx_size) || !lies_in_project(node->origin, status) ||
	    status->stx_nlink != 1 || node->lower.shared || node->verdict)
		return false;
	/* The host's Git removes packs at will, and a guest's clone must outlive that. */
	for (struct entry *entry = node->origin; entry && !entry->part;
	     entry = entry->parent->origin) {
		if (is_git_directory(entry->parent))
			return false;
	}
	return true;
}

static bool is_original(const struct node *node, const struct statx *status)
{
	return node->inode == status->stx_ino && same_time(node->birth, birth_of(status));
}

bool metacopy_shows(const struct node *node, const struct statx *status)
{
	return lies_in_project(node->origin, status) &&
	       (is_original(node, status) ||
		(node->origin->node == node && node->state.attr.links == 1));
}

bool metacopy_gives_way(const struct node *node, const struct entry *entry,
			const struct statx *status)
{
	const struct node_state *state = &node->state;
	const bool is_alone = state->attr.links == 1;

	/* The host may have made the same change, or another sandbox's apply. */
	if (entry != node->origin)
		return is_alone && is_original(node, status) &&
		       status->stx_mode == state->attr.mode;
	return !metacopy_shows(node, status) ||
	       (is_alone && entry->baseline &&
		(!state->own_mode || state->attr.mode == entry->baseline->mode) &&
		!same_time(time_of(status->stx_ctime), entry->baseline->ctime));
}

int metacopy_complete(struct change *change, struct node *node, const struct statx *original,
		      struct timespec mtime)
{
	struct node_state *state = change_state(change, node);
	const struct timespec times[] = {state->attr.atime, state->attr.mtime};

	if (node->overlay.dropped || state->withheld)
		return -ESTALE;
	if (original)
		bases_renew(node, original, state->backing);
	/* A guest may have changed its times during the copy. */
	if (!same_time(times[1], mtime) &&
	    scratch_set_times(vfs.scratch, state->backing, times) == 0)
		state->filled = (struct timespec){0};
	return change_commit(change);
}

void metacopy_succeed(struct node *node)
{
	struct node *former = identity_node(node_file_id(node));

	if (!former || !node_state(former).is_metacopy || node_state(former).attr.links > 0)
		return;
	node->use.opened_on_host = true;
	identity_add(node_file_id(node), node);
}

int metacopy_open_flags(const struct vfs_caller *caller, struct node *node, int flags)
{
	struct vfs_task task;

	if ((flags & (O_ACCMODE | O_NONBLOCK | O_TRUNC | O_APPEND)) != (O_WRONLY | O_NONBLOCK) ||
	    !state_has_hosts_content(node_state(node)) || !is_large(node_state(node).attr.size) ||
	    node->use.executions > 0 || may_access(node, R_OK) < 0 ||
	    vfs.guests.describe(caller->tid, &task) < 0 || !task.never_writes)
		return flags;
	return flags & ~O_ACCMODE;
}
