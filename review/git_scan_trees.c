/*
 * Compares two trees. libgit2's comparison has no limit, and a few small trees that hold each other
 * many times stand for billions of paths.
 */
#include <string.h>

#include "base/path.h"
#include "review/git_scan.h"
#include "review/risk.h"

enum {
	DEEPEST = 512
};

struct place {
	const char *path; /* empty at the top */
	const char *risk; /* of everything in here */
	unsigned depth;
};

static struct git_version version_of(const git_tree_entry *entry)
{
	return entry ? (struct git_version){*git_tree_entry_id(entry),
					    git_tree_entry_filemode(entry), .size = 0}
		     : (struct git_version){0};
}

struct git_version version_in_tree(const git_tree *tree, const char *path)
{
	git_tree_entry *entry = NULL;

	if (tree)
		git_tree_entry_bypath(&entry, tree, path);

	struct git_version version = version_of(entry);

	git_tree_entry_free(entry);
	return S_ISDIR(version.mode) ? (struct git_version){0} : version;
}

bool same_version(const struct git_version *left, const struct git_version *right)
{
	return left->mode == right->mode && git_oid_equal(&left->id, &right->id);
}

static const git_tree_entry *entry_named(const git_tree *tree, const char *name)
{
	return tree ? git_tree_entry_byname(tree, name) : NULL;
}

static bool looks_like_repository(const git_tree *tree)
{
	return entry_named(tree, "HEAD") &&
	       (entry_named(tree, "commondir") ||
		(entry_named(tree, "objects") && entry_named(tree, "refs")));
}

/* NOLINTBEGIN(misc-no-recursion): DEEPEST bounds it. */
static void compare_trees(struct git_scan *scan, const struct comparison *comparison,
			  struct place place, const git_oid *before_id, const git_oid *after_id);

static void compare_entries(struct git_scan *scan, const struct comparison *comparison,
			    struct place place, const git_tree_entry *old_entry,
			    const git_tree_entry *new_entry)
{
	const struct git_version before = version_of(old_entry);
	const struct git_version after = version_of(new_entry);
	const char *name = git_tree_entry_name(new_entry ? new_entry : old_entry);

	if (same_version(&before, &after) ||
	    !scan_spend(scan, 64 + strlen(place.path) + strlen(name), 0))
		return;

	scoped_free char *path = *place.path ? path_join(place.path, name) : text_copy(name);
	struct git_change change = {.risk = place.risk};

	if (!S_ISDIR(before.mode))
		change.before = before;
	if (!S_ISDIR(after.mode))
		change.after = after;
	if (change.before.mode || change.after.mode)
		scan_change(scan, comparison, path, change);
	if (S_ISDIR(before.mode) || S_ISDIR(after.mode))
		compare_trees(scan, comparison, (struct place){path, place.risk, place.depth + 1},
			      S_ISDIR(before.mode) ? &before.id : NULL,
			      S_ISDIR(after.mode) ? &after.id : NULL);
}

/* Goes by name and not by order, since a guest's tree may be unsorted or have a name twice. */
static void compare_names(struct git_scan *scan, const struct comparison *comparison,
			  struct place place, const git_tree *before, const git_tree *after)
{
	bool is_lookalike = looks_like_repository(after);

	for (size_t i = 0; before && i < git_tree_entrycount(before); i++) {
		const git_tree_entry *entry = git_tree_entry_byindex(before, i);

		if (!entry_named(after, git_tree_entry_name(entry)))
			compare_entries(scan, comparison, place, entry, NULL);
	}
	for (size_t i = 0; after && i < git_tree_entrycount(after); i++) {
		const git_tree_entry *entry = git_tree_entry_byindex(after, i);
		const char *name = git_tree_entry_name(entry);
		struct place here = place;

		if (is_lookalike && !here.risk)
			here.risk = risk_in_lookalike(name);
		if (strchr(name, '/') || text_equal(name, "..") || text_equal(name, "."))
			here.risk = "no file can have such a name";
		compare_entries(scan, comparison, here, entry_named(before, name), entry);
	}
}

static void compare_trees(struct git_scan *scan, const struct comparison *comparison,
			  struct place place, const git_oid *before_id, const git_oid *after_id)
{
	if (place.depth > DEEPEST) {
		scan_gap(scan, "objects", gap_too_much);
		return;
	}

	git_object *before =
		before_id ? scan_read(scan, scan->objects->graph, before_id, GIT_OBJECT_TREE)
			  : NULL;
	git_object *after =
		after_id ? scan_read(scan, comparison->store, after_id, GIT_OBJECT_TREE) : NULL;

	if (after || !after_id)
		compare_names(scan, comparison, place, (git_tree *)before, (git_tree *)after);
	git_object_free(before);
	git_object_free(after);
}
/* NOLINTEND(misc-no-recursion) */

void scan_trees(struct git_scan *scan, const struct comparison *comparison, const git_oid *before,
		const git_oid *after)
{
	if (!before || !after || !git_oid_equal(before, after))
		compare_trees(scan, comparison, (struct place){.path = ""}, before, after);
}
