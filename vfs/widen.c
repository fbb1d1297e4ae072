/* Adds parts to the view while guests run, with the result that a start with them would have. */
#include "vfs/lower/freshness.h"
#include "vfs/overlay/records.h"
#include "vfs/reclaim.h"
#include "vfs/tree/granted.h"
#include "vfs/tree/lookup_cache.h"
#include "vfs/vfs.h"
#include "vfs/view.h"

enum {
	PATIENCE_MS = 1000
};

/*
 * Sets `out` to the entry at `path`, or to NULL if nobody has asked for that yet. Past a name that
 * a guest has changed, the path would lead to another file than the one that the operator means.
 */
static int find_unchanged(const char *path, struct entry **out)
{
	struct node *node = vfs.root;
	char name[NAME_MAX + 1];

	while (*path++) {
		const size_t length = strcspn(path, "/");

		if (length > NAME_MAX)
			return -ENAMETOOLONG;
		*(char *)mempcpy(name, path, length) = '\0';
		path += length;
		*out = node && node->directory ? directory_find(node->directory, name) : NULL;
		if (!*out)
			return 0;
		if ((*out)->changed)
			return -EEXIST;
		node = (*out)->anchor ? (*out)->anchor : (*out)->node;
	}
	return 0;
}

/* Whether the node comes from `top` or from below it, and not from a deeper part. */
static bool comes_from(const struct node *node, const struct entry *top, const struct mount *mount)
{
	const struct entry *entry = node->mount == mount ? node->origin : NULL;

	while (entry && entry != top)
		entry = entry->parent->origin;
	return entry != NULL;
}

/* The host's files must not mix with what guests have made where the host's were not shown. */
static bool holds_own_files(const struct entry *top)
{
	const struct mount *mount = entry_mount(top);

	for_each_node(node) {
		if (node->directory && (node->from_view || mount->is_home) &&
		    comes_from(node, top, mount) && directory_has_changed_names(node->directory))
			return true;
	}
	return false;
}

static int check_part(const struct view_part *part)
{
	struct entry *entry = NULL;

	if (part->path[0] != '/' || (part->kind != VIEW_SHOWN && part->kind != VIEW_LINK))
		return -EINVAL;

	const int err = find_unchanged(part->path, &entry);

	return err == 0 && entry && holds_own_files(entry) ? -EEXIST : err;
}

/* Guests may be inside them, so the nodes stay. Those that only led to a part become the host's. */
static void move_nodes(struct entry *top, const struct mount *former)
{
	for_each_node(node) {
		if (!comes_from(node, top, former))
			continue;
		node->mount = top->part;
		if (!node->directory)
			continue;
		freshness_expire_directory(node);
		if (!node->from_view)
			continue;
		node->from_view = false;
		node->state.source = SOURCE_HOST;
		node->directory->shows_host = true;
		node->origin->expires = 0;
		if (node->id)
			record_anchor(&vfs.journal, node);
	}
}

static int show_part(const struct view_part *part)
{
	struct entry *entry = NULL;
	int err = find_unchanged(part->path, &entry);
	struct node *node = entry ? entry->node : NULL;
	const struct mount *former = entry ? entry_mount(entry) : NULL;

	if (err == 0)
		err = view_add_part(part);
	if (err == 0 && entry && entry->part && entry->part != former) {
		entry->node = node;
		move_nodes(entry, former);
	}
	return err;
}

static int widen(const struct view *more, struct host_fd *socket)
{
	int err = frozen_take_all(&vfs.frozen);

	for (size_t i = 0; i < more->count && err == 0; i++)
		err = check_part(&more->parts[i]);
	if (err < 0)
		return err;
	vfs.view.deny_rules = more->deny_rules;
	for (size_t i = 0; i < more->count && err == 0; i++)
		err = show_part(&more->parts[i]);
	if (err == 0)
		granted_use(socket);
	/* In a home or an image, those directories had another one open than the host's. */
	reclaim_descriptors();
	cache_clear();
	vfs_expire_all();
	return err;
}

int vfs_widen(const struct view *more, struct host_fd *socket)
{
	if (!sessions_exclude(PATIENCE_MS))
		return -EAGAIN;

	const int err = widen(more, socket);

	shared_lock_release(&vfs.sessions);
	return err;
}
