#include "review/staged_by_host.h"

#include "review/index_merge.h"

struct comparison_of_staged {
	git_index *staged;	 /* the host's index when the snapshot was taken */
	git_index *heads[SIDES]; /* what each side's HEAD holds */
	const char *first;
	size_t count;
};

static void comparison_free(struct comparison_of_staged *comparison)
{
	index_release(&comparison->staged);
	for (int side = 0; side < SIDES; side++)
		index_release(&comparison->heads[side]);
}

static bool agree(git_index *left, git_index *right, const char *path)
{
	const git_index_entry *one = git_index_get_bypath(left, path, 0);
	const git_index_entry *other = git_index_get_bypath(right, path, 0);

	return one && other ? one->mode == other->mode && git_oid_equal(&one->id, &other->id)
			    : one == other;
}

static void consider(struct comparison_of_staged *comparison, const char *path)
{
	if (agree(comparison->staged, comparison->heads[SIDE_GUEST], path) &&
	    !agree(comparison->staged, comparison->heads[SIDE_BASE], path) &&
	    !agree(comparison->staged, comparison->heads[SIDE_HOST], path) &&
	    comparison->count++ == 0)
		comparison->first = path;
}

static void compare(struct comparison_of_staged *comparison)
{
	git_index *committed = comparison->heads[SIDE_BASE];

	for (size_t i = 0; i < git_index_entrycount(comparison->staged); i++)
		consider(comparison, git_index_get_byindex(comparison->staged, i)->path);
	for (size_t i = 0; i < git_index_entrycount(committed); i++) {
		const char *path = git_index_get_byindex(committed, i)->path;

		if (git_index_find(NULL, comparison->staged, path) < 0)
			consider(comparison, path);
	}
}

void staged_by_host_note(struct merger *merger, const char *git_dir, const struct heads *heads)
{
	__attribute__((cleanup(comparison_free))) struct comparison_of_staged comparison = {0};

	if (same_or_none(heads->id[SIDE_GUEST], heads->id[SIDE_BASE]) ||
	    git_sides_index(merger->sides, SIDE_BASE, git_dir, &comparison.staged) < 0 ||
	    git_index_entrycount(comparison.staged) == 0 ||
	    index_lists_commit(merger->objects, comparison.staged, heads->id[SIDE_BASE]))
		return;
	for (int side = 0; side < SIDES; side++)
		if (index_of_commit(merger->objects, heads->id[side], &comparison.heads[side]) < 0)
			return;
	compare(&comparison);
	if (comparison.count == 0)
		return;

	scoped_free char *others = comparison.count > 1
					   ? text_format(" and %zu more", comparison.count - 1)
					   : text_copy("");

	merger_note(merger, "the sandbox's commits also hold what you had staged: %s%s",
		    comparison.first, others);
}
