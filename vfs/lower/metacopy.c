#include "vfs/lower/metacopy.h"

#include "vfs/lower/git_directory.h"
#include "vfs/tree/descriptor.h"

bool metacopy_pays_off(uint64_t size)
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
	if (!metacopy_pays_off(status->stx_size) || !lies_in_project(node->origin, status) ||
	    status->stx_nlink != 1 || node->lower.shared || node->verdict)
		return false;
	/* An apply must not move a set-id bit to a new name, and an undo must bring it back. */
	if (status->stx_mode & (S_ISUID | S_ISGID))
		return false;
	/* The host's Git removes packs at will, and a guest's clone must outlive that. */
	return !git_directory_holds(node->origin);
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

void metacopy_succeed(struct node *node)
{
	struct node *former = identity_node(node_file_id(node));

	if (!former || !node_state(former).is_metacopy || node_state(former).attr.links > 0)
		return;
	node->use.opened_on_host = true;
	identity_add(node_file_id(node), node);
}
