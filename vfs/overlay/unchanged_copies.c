#include "vfs/overlay/unchanged_copies.h"

#include <sys/param.h>

#include "vfs/lower/databases.h"
#include "vfs/lower/git_directory.h"
#include "vfs/lower/lookup.h"
#include "vfs/lower/metacopy.h"
#include "vfs/lower/origin.h"
#include "vfs/overlay/change.h"
#include "vfs/overlay/git_commands.h"
#include "vfs/tree/tags.h"

static struct baseline base_of(struct entry *entry)
{
	scoped_lock(&entry->parent->directory->lock);
	return entry->baseline ? *entry->baseline : (struct baseline){0};
}

/* `out` is zeroed if the host has nothing there. */
static bool stat_hosts(const struct entry *entry, struct statx *out)
{
	struct host_pin parent;
	int err = origin_parent(entry, &parent);

	*out = (struct statx){0};
	if (err == 0)
		err = stat_name(parent.fd, entry->name, out);
	return err == 0 || err == -ENOENT;
}

static bool has_host_changed(struct entry *entry)
{
	const struct baseline base = base_of(entry);
	struct statx status;

	return (S_ISREG(base.mode) || S_ISLNK(base.mode)) && stat_hosts(entry, &status) &&
	       (!status.stx_mode || status.stx_ino != base.inode || status.stx_size != base.size ||
		!same_time(time_of(status.stx_ctime), base.ctime));
}

static bool has_same_bytes(struct scratch_file left, struct scratch_file right)
{
	char ours[16384];
	char theirs[sizeof(ours)];
	ssize_t size;

	do {
		size = read(left.fd.raw, ours, sizeof(ours));
		if (size < 0 || read(right.fd.raw, theirs, sizeof(theirs)) != size)
			return false;
	} while (size > 0 && memcmp(ours, theirs, (size_t)size) == 0);
	return size == 0;
}

static bool has_same_text(const char *link, struct scratch_file base)
{
	char text[PATH_MAX];

	return read(base.fd.raw, text, sizeof(text)) == (ssize_t)strlen(link) &&
	       memcmp(text, link, strlen(link)) == 0;
}

/* The caller holds the node's lock, so nobody can open it meanwhile. */
static bool is_idle_and_unchanged(struct node *node, const struct entry *entry)
{
	const struct baseline *base = entry->baseline;
	const struct node_state *state = &node->state;
	scoped_scratch_file copy = {HOST_FD_NONE};
	scoped_scratch_file original = {HOST_FD_NONE};
	struct statx status;

	if (base->content)
		scratch_peek(vfs.scratch, base->content, &original);
	if (node->link)
		return has_same_text(node->link, original);
	/* No tag tells whether a frozen file is open, and a database must not go from under one. */
	if ((state->is_frozen && node->use.locked) ||
	    scratch_peek(vfs.scratch, state->backing, &copy) < 0 || tag_is_held(copy, 0) ||
	    stat_descriptor(copy.fd, &status) < 0)
		return false;
	if (base->is_refresh || base->content == state->backing)
		return true;
	if (!base->content || base->size > MOST_BASE_BYTES)
		return node->origin == entry && status.stx_size == base->size &&
		       state_is_as_filled(state, time_of(status.stx_ctime)) &&
		       same_time(time_of(status.stx_mtime), base->mtime);
	if (same_time(time_of(status.stx_ctime), node->overlay.differed))
		return false;
	if (has_same_bytes(copy, original))
		return true;
	if (later_time(file_time_now(), time_of(status.stx_ctime)))
		node->overlay.differed = time_of(status.stx_ctime);
	return false;
}

/* Of several names, all must be the host's. They go one by one, as they are looked up. */
static bool claim(struct node *node, const struct entry *entry)
{
	const struct baseline *base = entry->baseline;
	struct statx hosts;
	const bool has_looked = node_state(node).is_metacopy && stat_hosts(entry, &hosts);

	scoped_lock(&node->lock);
	if (node->state.is_metacopy)
		node->overlay.dropped = has_looked && metacopy_gives_way(node, entry, &hosts);
	else
		node->overlay.dropped = base && (node->names == 1 || node->state.link_delta == 0) &&
					node->use.executions == 0 && node->overlay.keepers == 0 &&
					(node->state.attr.mode == base->mode || base->is_refresh) &&
					is_idle_and_unchanged(node, entry);
	return node->overlay.dropped;
}

static void unclaim(struct node *node)
{
	scoped_lock(&node->lock);
	node->overlay.dropped = false;
}

/* `node` is the entry's claimed copy, or NULL if a guest has removed the name. */
static bool restore(struct change *change, struct entry *entry, struct node *node)
{
	const bool is_base =
		node && entry->baseline && entry->baseline->content == node_state(node).backing;

	if (node)
		change_state(change, node)->attr.links = node->names - 1;
	change_restore(change, entry);
	if (change_commit(change) < 0)
		return false;
	if (is_base)
		node->overlay.is_base = false;
	if (node && node->names > 0) {
		node->lower.shared = false;
		unclaim(node);
	}

	/* A rename or a removal that is under way looks at the entry again. */
	scoped_lock(&entry->parent->directory->lock);
	lookup_refresh(entry);
	return true;
}

/* A side file says nothing if it is the index, or if it is empty and the host's was too. */
static bool claim_side(struct entry *side, enum sqlite_side which)
{
	struct node *node = side->node;
	const bool was_empty = !side->baseline || side->baseline->size == 0;
	struct statx status;

	if (!node)
		return which == SQLITE_SHM || was_empty;
	if (node->type != S_IFREG || node->names != 1)
		return false;
	return which == SQLITE_SHM || claim(node, side) ||
	       (was_empty &&
		scratch_stat(vfs.scratch, scratch_content(node_state(node).backing), &status) ==
			0 &&
		status.stx_size == 0);
}

/* The main file is claimed already, so no connection is open and none can be made. */
static bool drop_sides(struct entry *sides[SQLITE_SIDES])
{
	bool goes = true;

	for (enum sqlite_side i = 0; i < SQLITE_SIDES && goes; i++)
		goes = !sides[i] || !sides[i]->changed || claim_side(sides[i], i);
	for (enum sqlite_side i = 0; i < SQLITE_SIDES; i++) {
		struct change change = {.now = file_time_now()}; /* inside the caller's */

		if (!sides[i] || !sides[i]->changed)
			continue;
		goes = goes && restore(&change, sides[i], sides[i]->node);
		if (!goes && sides[i]->node)
			unclaim(sides[i]->node);
	}
	return goes;
}

/* `sides` is NULL, except for a database. */
static bool drop(struct entry *entry, struct node *node, struct entry *sides[SQLITE_SIDES])
{
	scoped_change(change);
	const struct node *git_dir = git_directory_of(entry);
	const bool is_relied_on = git_dir ? git_dir->directory->has_git_snapshot
					  : node->origin != entry && git_commands_are_running();

	if (is_relied_on || entry->node != node || !claim(node, entry))
		return false;
	if ((!sides || drop_sides(sides)) && restore(&change, entry, node))
		return true;
	unclaim(node);
	return false;
}

static bool has_host_changed_side(struct entry *side)
{
	scoped_pin pin = {HOST_FD_NONE};

	return side && (base_of(side).mode ? has_host_changed(side) : origin_pin(side, &pin) == 0);
}

/* A database follows the host together with its side files, or not at all. */
static bool drop_database(struct entry *entry, struct node *node)
{
	struct entry *sides[SQLITE_SIDES];

	if (tag_in_use(scratch_content(node_state(node).backing), 0) ||
	    database_find_sides(entry, sides) < 0)
		return false;

	bool is_behind = has_host_changed(entry);

	for (size_t i = 0; i < SQLITE_SIDES && !is_behind; i++)
		is_behind = has_host_changed_side(sides[i]);
	return is_behind && drop(entry, node, sides) && database_find_sides(entry, sides) == 0;
}

static bool is_side_of_copy(struct entry *entry)
{
	scoped_lock(&entry->parent->directory->lock);
	return database_hides(entry->parent, entry->name);
}

bool unchanged_copy_drop(struct entry *entry)
{
	struct node *node = entry->node;

	if (!entry->changed || !node || node->directory ||
	    entry->parent->mount->kind != MOUNT_TARGET || !entry->parent->directory->shows_host)
		return false;
	if (node->origin && node_state(node).is_metacopy)
		return drop(entry, node, NULL);
	if (!base_of(entry).mode)
		return false;
	if (!node->overlay.is_database)
		node->overlay.is_database = database_is_in_layer(entry) ? 1 : -1;
	if (node->overlay.is_database > 0)
		return drop_database(entry, node);
	return has_host_changed(entry) && !is_side_of_copy(entry) && drop(entry, node, NULL);
}

void unchanged_copies_drop_in(struct node *directory)
{
	scoped_vector VECTOR(struct entry *) changed = {0};

	if (!directory->id || directory->mount->kind != MOUNT_TARGET ||
	    !directory->directory->shows_host)
		return;
	lock_take(&directory->directory->lock);
	frozen_take_name(&vfs.frozen, directory->id, NULL);
	for_each_entry(entry, directory->directory) {
		if (entry->changed && entry->baseline)
			vector_push(&changed, entry);
	}
	lock_release(&directory->directory->lock);
	vector_for_each(entry, &changed)
		unchanged_copy_drop(*entry);
}
