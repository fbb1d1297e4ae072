#include "review/undo_merge.h"

#include <errno.h>
#include <string.h>

#include "base/path.h"
#include "review/edit.h"
#include "review/index_merge.h"

struct past_merge {
	const char *made;
	const char *id[SIDES]; /* of the commits that it was made from */
	const char *repository;
};

char *undo_merge_describe(const char *repository, const struct heads *heads, const char *made)
{
	return text_format("%s %s %s %s %s", made, heads->id[SIDE_BASE], heads->id[SIDE_HOST],
			   heads->id[SIDE_GUEST], repository);
}

/* The result borrows from `text`. Its `repository` is NULL if that is malformed. */
static struct past_merge parse(char *text)
{
	struct past_merge merge = {.made = strsep(&text, " ")};

	for (enum side side = 0; side < SIDES; side++)
		merge.id[side] = strsep(&text, " ");
	merge.repository = text;
	return merge;
}

static int give_up(UNUSED struct index_merge *merge, UNUSED const char *path)
{
	return -EBUSY;
}

/* Moves a side's index from one commit to another, with what is staged in it. */
static int render_index(const struct git_sides *sides, enum side side, const char *git_dir,
			const char *from, const char *to, struct git_files *out)
{
	scoped_free char *name = text_format("%sindex", git_dir);
	scoped_index before = NULL;
	scoped_index after = NULL;
	scoped_index index = NULL;
	int err = git_sides_index(sides, side, git_dir, &index);

	if (err == 0)
		err = index_of_commit(sides->objects, from, &before);
	if (err == 0)
		err = index_of_commit(sides->objects, to, &after);
	if (err == 0)
		err = index_merge(&(struct index_merge){before, after, index, give_up, NULL, 0});
	return err < 0 ? err : index_render(sides->objects, index, name, out);
}

/* The branch that the snapshot was taken on goes back too, if the guest has only left it. */
static int render_refs(const struct git_sides *sides, const char *git_dir,
		       const struct heads *heads, const struct past_merge *merge,
		       struct git_files files[SIDES])
{
	scoped_free char *head = text_format("%sHEAD", git_dir);
	const char *own = refs_target(heads->value[SIDE_GUEST]);
	const char *first = refs_target(heads->value[SIDE_BASE]);
	scoped_free char *left = first ? refs_value(&sides->refs[SIDE_GUEST], first) : NULL;
	const struct ref_edit edits[] = {
		{.name = own ? own : head, .value = merge->id[SIDE_GUEST]},
		{.name = first ? first : head, .value = merge->id[SIDE_BASE]},
	};
	const int err = refs_render(&sides->refs[SIDE_GUEST], edits,
				    same_or_none(left, merge->id[SIDE_HOST]) ? 2 : 1,
				    sides->objects, &files[SIDE_GUEST]);

	return err < 0 ? err
		       : refs_render(&sides->refs[SIDE_BASE], &edits[1], 1, sides->objects,
				     &files[SIDE_BASE]);
}

static int put_bases(struct review *review, const char *repository, const struct git_files *files)
{
	vector_for_each(each, files) {
		scoped_free char *path = path_join(repository, each->name);
		const struct layer_entry *entry = edit_find(review, path);
		struct statx status;
		int err = walker_stat(&review->merged.walker, each->content, &status);
		const struct merged_file file = {
			.mode = S_IFREG | 0644, .size = status.stx_size, .host = each->content};

		if (err == 0)
			err = entry && entry->changed ? edit_set_base(review, path, &file)
						      : edit_put(review, path, &file, &file);
		if (err < 0)
			return review_fail(review, err, "keep", path);
	}
	return 0;
}

/* Where that cannot be done, the merge stays, and a later one rebases the commits if need be. */
static int part_checkout(struct review *review, const struct git_sides *sides, const char *git_dir,
			 const struct past_merge *merge)
{
	scoped_heads heads = git_sides_heads(sides, git_dir);
	struct git_files files[SIDES] = {0};
	const bool parts = same_or_none(heads.id[SIDE_GUEST], merge->made) &&
			   same_or_none(heads.id[SIDE_BASE], merge->id[SIDE_HOST]) &&
			   !git_sides_is_midway(sides, SIDE_GUEST, git_dir) &&
			   render_index(sides, SIDE_GUEST, git_dir, merge->made,
					merge->id[SIDE_GUEST], &files[SIDE_GUEST]) == 0 &&
			   render_index(sides, SIDE_BASE, git_dir, merge->id[SIDE_HOST],
					merge->id[SIDE_BASE], &files[SIDE_BASE]) == 0 &&
			   render_refs(sides, git_dir, &heads, merge, files) == 0;
	int err = parts ? edit_put_git_files(review, merge->repository, &files[SIDE_GUEST]) : 0;

	if (parts && err == 0)
		err = put_bases(review, merge->repository, &files[SIDE_BASE]);
	for (enum side side = 0; side < SIDES; side++)
		git_files_free(&files[side]);
	return err < 0 ? err : parts;
}

/* The host has every object that this needs, since the apply brought them. */
static int part(struct review *review, const struct past_merge *merge)
{
	scoped_free char *path = text_copy(merge->repository);
	scoped_free char *workspace = path_join(review->workspace, "undo.XXXXXX");
	scoped_merged_file guest = {0};
	scoped_objects objects = {0};
	scoped_git_sides sides = {0};
	scoped_list git_dirs = {0};
	int result = mkdtemp(workspace) ? merged_part(&review->merged, path, &guest) : last_error();
	struct delta repository = {
		.path = path, .label = path, .host.mode = S_IFDIR, .guest = guest};

	if (result < 0)
		return review_fail(review, result, "read", path);
	if (objects_borrow(review, &repository, workspace, &objects) < 0 ||
	    git_sides_open(review, &repository, &objects, &sides) < 0) {
		review->problem->text[0] = '\0';
		return 0;
	}
	git_sides_list_git_dirs(&sides, &git_dirs);
	for (size_t i = 0; i < git_dirs.count && result == 0; i++)
		result = part_checkout(review, &sides, git_dirs.items[i], merge);
	return result < 0 ? result : 0;
}

int undo_merges(struct review *review, const struct plan *applied)
{
	int err = 0;

	for (size_t i = 0; i < applied->merges.count && err == 0; i++) {
		scoped_free char *text = text_copy(applied->merges.items[i]);
		const struct past_merge merge = parse(text);

		if (merge.repository && review_covers(review, merge.repository))
			err = part(review, &merge);
	}
	return err;
}
