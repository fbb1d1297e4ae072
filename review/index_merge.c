#include "review/index_merge.h"

#include <errno.h>

#include "base/scoped.h"

enum {
	STAGES = 4
};

static bool same_at(git_index *left, git_index *right, const char *path)
{
	for (int stage = 0; stage < STAGES; stage++) {
		if (!index_same_but_for_skip(git_index_get_bypath(left, path, stage),
					     git_index_get_bypath(right, path, stage)))
			return false;
	}
	return true;
}

int index_take_path(git_index *index, git_index *source, const char *path)
{
	for (int stage = 0; stage < STAGES; stage++) {
		const git_index_entry *entry = git_index_get_bypath(source, path, stage);

		if (git_index_get_bypath(index, path, stage))
			git_index_remove(index, path, stage);
		if (entry && git_index_add(index, entry) < 0)
			return -EBADMSG;
	}
	return 0;
}

static bool is_skipped(git_index *index, const char *path)
{
	return index_entry_is_skipped(git_index_get_bypath(index, path, 0));
}

static int set_skipped(git_index *index, const char *path, bool skips)
{
	const git_index_entry *present = git_index_get_bypath(index, path, 0);

	if (!present || index_entry_is_skipped(present) == skips)
		return 0;

	git_index_entry entry = *present;

	entry.path = path;
	entry.flags_extended ^= GIT_INDEX_ENTRY_SKIP_WORKTREE;
	return git_index_add(index, &entry) < 0 ? -EBADMSG : 0;
}

static int merge_content(struct index_merge *merge, const char *path)
{
	if (same_at(merge->guest, merge->base, path) || same_at(merge->guest, merge->host, path))
		return 0;
	if (!same_at(merge->host, merge->base, path))
		return merge->clash(merge, path);
	merge->taken++;
	return index_take_path(merge->host, merge->guest, path);
}

/* Skip-worktree is merged apart, since a sparse checkout sets it and no commit has it. */
static int merge_path(struct index_merge *merge, const char *path)
{
	const bool hosts = is_skipped(merge->host, path);
	const bool guests = is_skipped(merge->guest, path);
	const bool skips = guests == is_skipped(merge->base, path) ? hosts : guests;
	const int err = merge_content(merge, path);

	merge->taken += skips != hosts && git_index_get_bypath(merge->host, path, 0);
	return err < 0 ? err : set_skipped(merge->host, path, skips);
}

/* With `other`, only the paths which that lacks. */
static int merge_paths_of(struct index_merge *merge, git_index *index, git_index *other)
{
	const char *previous = "";
	int err = 0;

	for (size_t i = 0; i < git_index_entrycount(index) && err == 0; i++) {
		const char *path = git_index_get_byindex(index, i)->path;

		if (!text_equal(path, previous) &&
		    !(other && git_index_find(NULL, other, path) == 0))
			err = merge_path(merge, path);
		previous = path;
	}
	return err;
}

/* Removals come first, since a file may give way to a directory. */
int index_merge(struct index_merge *merge)
{
	const int err = merge_paths_of(merge, merge->base, merge->guest);

	return err < 0 ? err : merge_paths_of(merge, merge->guest, NULL);
}

int index_of_commit(struct objects *objects, const char *id, git_index **out)
{
	git_tree *tree = objects_tree_of(objects, id);
	scoped_index index = NULL;
	const bool is_read =
		git_index_new(&index) == 0 && (!id || (objects_can_expand(objects, tree) &&
						       git_index_read_tree(index, tree) == 0));

	git_tree_free(tree);
	if (is_read)
		*out = move_pointer(&index);
	return is_read ? 0 : -EBADMSG;
}

/* Adds those of `index`'s paths at which it differs from `other`. */
static void list_differences(git_index *index, git_index *other, struct text_list *out)
{
	for (size_t i = 0; i < git_index_entrycount(index); i++) {
		const char *path = git_index_get_byindex(index, i)->path;

		if (!same_at(index, other, path))
			text_list_add(out, text_copy(path));
	}
}

int index_overlook_unstaging(struct objects *objects, const struct heads *heads, git_index *guest,
			     git_index *base)
{
	scoped_index base_commit = NULL;
	scoped_index hosts_commit = NULL;
	scoped_index guests_commit = NULL;
	git_index **const commits[SIDES] = {[SIDE_BASE] = &base_commit,
					    [SIDE_HOST] = &hosts_commit,
					    [SIDE_GUEST] = &guests_commit};
	scoped_list paths = {0};
	int err = 0;

	if (same_or_none(heads->id[SIDE_HOST], heads->id[SIDE_BASE]))
		return 0;
	list_differences(base, guest, &paths);
	list_differences(guest, base, &paths);
	for (enum side side = 0; side < SIDES && paths.count > 0 && err == 0; side++)
		err = index_of_commit(objects, heads->id[side], commits[side]);
	for (size_t i = 0; i < paths.count && err == 0; i++) {
		if (same_at(guest, guests_commit, paths.items[i]) &&
		    !same_at(hosts_commit, base_commit, paths.items[i]))
			err = index_take_path(base, guest, paths.items[i]);
	}
	return err;
}
