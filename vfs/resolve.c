#include "vfs/resolve.h"

#include <linux/openat2.h>

#include "vfs/lower/aliases.h"
#include "vfs/lower/freshness.h"
#include "vfs/overlay/change.h"
#include "vfs/overlay/git_snapshot.h"
#include "vfs/overlay/unchanged_copies.h"
#include "vfs/permission.h"
#include "vfs/proc/proc.h"
#include "vfs/tree/context.h"
#include "vfs/tree/lookup_cache.h"

enum {
	LINK_LIMIT = 40, /* path_resolution(7) */
	SCOPED = RESOLVE_BENEATH | RESOLVE_IN_ROOT,
};

/* What a slash after the last name does. */
enum slash_rule {
	SLASH_FOLLOWS,
	SLASH_IS_NOTED,
	SLASH_IS_REFUSED,
};

struct walk {
	const struct vfs_caller *caller;
	struct place *place;
	const char *text;
	const char *pending[LINK_LIMIT]; /* what follows the links that are being walked */
	int depth;
	int links;
	bool follow;
	enum slash_rule slash;
	uint64_t restrictions;
	struct node *first; /* where it began */
};

static void jump(struct place *place, enum path_end end, struct node *node)
{
	place->end = end;
	place->entry = NULL;
	place->node = node;
}

static int start_text(struct walk *walk, const char *text)
{
	walk->text = text + strspn(text, "/");
	if (text[0] != '/')
		return 0;
	jump(walk->place, END_ROOT, walk->restrictions & RESOLVE_IN_ROOT ? walk->first : vfs.root);
	return walk->restrictions & RESOLVE_BENEATH ? -EXDEV : 0;
}

static int follow_link(struct walk *walk)
{
	struct place *place = walk->place;
	struct node *link = place->node;
	const bool is_magic = !link->link && proc_is_magic_link(link);

	if (walk->links++ == LINK_LIMIT || (walk->restrictions & RESOLVE_NO_SYMLINKS) ||
	    (is_magic && (walk->restrictions & RESOLVE_NO_MAGICLINKS)))
		return -ELOOP;
	if (is_magic && (walk->restrictions & SCOPED))
		return -EXDEV;
	if (!link->link)
		return proc_follow(walk->caller, link, place);
	if (walk->text[0])
		walk->pending[walk->depth++] = walk->text;
	jump(place, END_DOT, place->entry->parent);
	if (!walk->depth && link->link[strlen(link->link) - 1] == '/')
		place->trailing_slash = true;
	return start_text(walk, link->link);
}

static int step_to_name(struct walk *walk, const char *name, bool last)
{
	struct place *place = walk->place;
	int err = lookup_child(place->node, name, &place->entry, &place->node);

	if (err == 0 && unchanged_copy_drop(place->entry))
		err = lookup_child(place->entry->parent, name, &place->entry, &place->node);
	place->end = END_NAME;
	if (err < 0 || !place->node)
		return err;
	if (place->node->lower.shared && !place->entry->changed)
		change_adopt_link(place->entry, place->node);
	if (place->node->type == S_IFLNK &&
	    (!last || walk->follow || (walk->slash == SLASH_FOLLOWS && place->trailing_slash)))
		return follow_link(walk);
	return 0;
}

static bool lies_within(struct node *node, const struct node *top)
{
	for (int depth = 0; node != top && node != vfs.root && depth < PATH_MAX / 2; depth++)
		node = node_parent(node);
	return node == top;
}

static int step_up(struct walk *walk)
{
	struct place *place = walk->place;
	const bool is_at_top = (walk->restrictions & SCOPED) && place->node == walk->first;

	if (is_at_top && (walk->restrictions & RESOLVE_BENEATH))
		return -EXDEV;
	/* A directory that was reached by its name has just been noted. */
	if (place->end != END_NAME)
		cache_note_way(place->node);
	jump(place, END_DOT_DOT, is_at_top ? place->node : node_parent(place->node));
	/* It may have been moved out meanwhile. */
	return (walk->restrictions & SCOPED) && !lies_within(place->node, walk->first) ? -EAGAIN
										       : 0;
}

static int step(struct walk *walk)
{
	struct place *place = walk->place;
	const char *component = walk->text;
	size_t length = strcspn(component, "/");
	char name[NAME_MAX + 1];

	if (!place->node)
		return place->end == END_NAME ? -ENOENT : -ENOTDIR;
	if (!place->node->directory)
		return -ENOTDIR;

	int err = may_access(place->node, X_OK);

	if (err < 0)
		return err;
	if (length > NAME_MAX)
		return -ENAMETOOLONG;
	*(char *)mempcpy(name, component, length) = '\0';
	walk->text = component + length + strspn(component + length, "/");

	bool last = !walk->text[0] && walk->depth == 0;

	if (last && component[length] == '/')
		place->trailing_slash = true;
	if (strcmp(name, ".") == 0)
		jump(place, END_DOT, place->node);
	else if (strcmp(name, "..") == 0)
		return step_up(walk);
	else if (last && component[length] == '/' && walk->slash == SLASH_IS_REFUSED)
		return -EISDIR;
	else
		return step_to_name(walk, name, last);
	return 0;
}

static int start(const struct vfs_caller *caller, struct vfs_path path, struct place *place)
{
	place->trailing_slash = false;
	place->entry = NULL;
	if (path.text && !path.text[0] && !path.empty_ok)
		return -ENOENT;
	if (path.text && (path.dir == AT_FDCWD ||
			  (path.text[0] == '/' && !(path.restrictions & RESOLVE_IN_ROOT)))) {
		if (path.text[0] != '/')
			cache_note_cwd(caller);
		jump(place, END_DOT, caller->context->cwd);
		return 0;
	}

	int err = descriptor_identify(caller->tid, path.dir, &place->descriptor);

	if (err < 0)
		return err;
	jump(place, END_DESCRIPTOR, place->descriptor.node);
	return !path.text && place->descriptor.path_only ? -EBADF : 0;
}

static int walk_path(const struct vfs_caller *caller, struct vfs_path path, enum slash_rule slash,
		     struct place *out)
{
	struct walk walk = {
		.caller = caller,
		.place = out,
		.follow = path.follow,
		.slash = slash,
		.restrictions = path.restrictions,
	};

	credentials_act_for(caller);
	if (path.text && path.text[0])
		freshness_begin_walk(caller);

	int err = start(caller, path, out);

	if (err < 0 || !path.text)
		return err;
	if ((path.restrictions & RESOLVE_IN_ROOT) && !(out->node && out->node->directory))
		return -ENOTDIR;
	walk.first = out->node;
	err = start_text(&walk, path.text);

	const uint8_t mount = out->node ? out->node->mount->id : 0;

	while (err == 0 && (walk.text[0] || walk.depth > 0)) {
		if (!walk.text[0])
			walk.text = walk.pending[--walk.depth];
		err = step(&walk);
		if (err == 0 && (path.restrictions & RESOLVE_NO_XDEV) && out->node &&
		    out->node->mount->id != mount)
			err = -EXDEV;
	}
	return err;
}

/* For a name that is about to change. */
static int walk_to_change(const struct vfs_caller *caller, struct vfs_path path,
			  enum slash_rule slash, struct place *out)
{
	int result = walk_path(caller, path, slash, out);

	if (result == 0 && out->end == END_NAME)
		result = git_snapshot_before_change(caller, out->entry);
	return result > 0 ? walk_path(caller, path, slash, out) : result;
}

int resolve(const struct vfs_caller *caller, struct vfs_path path, struct place *out)
{
	int err = walk_path(caller, path, SLASH_FOLLOWS, out);

	if (err < 0 || !out->trailing_slash || (out->end == END_NAME && !out->node))
		return err;
	return out->node && out->node->directory ? 0 : -ENOTDIR;
}

int resolve_existing(const struct vfs_caller *caller, struct vfs_path path, struct place *out)
{
	int err = resolve(caller, path, out);

	return err == 0 && out->end == END_NAME && !out->node ? -ENOENT : err;
}

int resolve_to_create(const struct vfs_caller *caller, struct vfs_path path, struct place *out)
{
	return walk_to_change(caller, path, SLASH_IS_REFUSED, out);
}

int resolve_name(const struct vfs_caller *caller, struct vfs_path path, struct place *out)
{
	path.follow = false;
	path.empty_ok = false;
	return walk_to_change(caller, path, SLASH_IS_NOTED, out);
}
