#include "review/git_sides.h"

#include <errno.h>
#include <string.h>

#include "base/path.h"
#include "base/scoped.h"

int git_sides_open(struct review *review, const struct delta *repository, struct objects *objects,
		   struct git_sides *out)
{
	int err = 0;

	out->objects = objects;
	out->directory[SIDE_BASE] = merged_base_view(&repository->guest);
	out->directory[SIDE_HOST] = delta_host_side(repository);
	out->directory[SIDE_GUEST] = repository->guest;
	for (enum side side = 0; side < SIDES && err == 0; side++)
		err = refs_open(&review->merged, &out->directory[side], objects->format,
				&out->refs[side]);
	if (err == -EILSEQ)
		return problem_set(review->problem, err,
				   "cannot read the refs in '%s': a reftable is damaged or "
				   "missing; apply the rest with --exclude .git",
				   repository->label);
	return err < 0 ? review_fail(review, err, "read the refs in", repository->label) : 0;
}

void git_sides_close(struct git_sides *sides)
{
	for (enum side side = 0; side < SIDES; side++)
		refs_close(&sides->refs[side]);
}

struct heads git_sides_heads(const struct git_sides *sides, const char *git_dir)
{
	scoped_free char *name = text_format("%sHEAD", git_dir);
	struct heads heads;

	for (enum side side = 0; side < SIDES; side++) {
		heads.value[side] = refs_value(&sides->refs[side], name);
		heads.id[side] = refs_resolve(&sides->refs[side], heads.value[side]);
	}
	return heads;
}

void heads_free(struct heads *heads)
{
	for (enum side side = 0; side < SIDES; side++) {
		free(heads->value[side]);
		free(heads->id[side]);
	}
}

int git_sides_index(const struct git_sides *sides, enum side side, const char *git_dir,
		    git_index **out)
{
	struct merged_tree *merged = sides->objects->merged;
	scoped_merged_file directory = {0};
	scoped_merged_file file = {0};
	int err = merged_below(merged, &sides->directory[side], git_dir, &directory);

	if (err == 0)
		err = merged_child(merged, &directory, "index", &file);
	if (err == 0 && file.mode && (file.withheld || !merged_has_content(&file)))
		return -ENODATA;
	return err < 0 ? err : index_read(sides->objects, &directory, &file, out);
}

void git_sides_list_git_dirs(const struct git_sides *sides, struct text_list *git_dirs)
{
	scoped_free char *worktrees = path_join(sides->directory[SIDE_HOST].host, "worktrees");
	scoped_list names = {0};

	text_list_add(git_dirs, text_copy(""));
	walker_list(&sides->objects->merged->walker, worktrees, &names);
	names_sort_unique(&names);
	for (size_t i = 0; i < names.count; i++)
		text_list_add(git_dirs, text_format("worktrees/%s/", names.items[i]));
}

bool git_sides_is_midway(const struct git_sides *sides, enum side side, const char *git_dir)
{
	static const char *const signs[] = {"MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD",
					    "index.lock", "rebase-merge",     "rebase-apply",
					    "sequencer",  "BISECT_LOG"};

	for (size_t i = 0; i < ARRAY_LENGTH(signs); i++) {
		scoped_free char *name = text_format("%s%s", git_dir, signs[i]);
		scoped_free char *value = refs_value(&sides->refs[side], name);
		scoped_merged_file file = {0};

		merged_below(sides->objects->merged, &sides->directory[side], name, &file);
		if (value || file.mode)
			return true;
	}
	return false;
}

bool git_sides_lack_base(const struct git_sides *sides)
{
	scoped_list git_dirs = {0};

	git_sides_list_git_dirs(sides, &git_dirs);
	for (size_t i = 0; i < git_dirs.count; i++) {
		scoped_heads heads = git_sides_heads(sides, git_dirs.items[i]);
		git_oid id;

		if (heads.id[SIDE_BASE] &&
		    objects_parse_id(sides->objects, heads.id[SIDE_BASE], &id) &&
		    !git_odb_exists(sides->objects->all, &id))
			return true;
	}
	return false;
}

char *git_sides_describe_loss(const struct git_sides *sides, const char *sandbox,
			      const char *repository)
{
	return text_format("%s; 'cordon apply %s --merge --exclude %s' takes its files, and "
			   "'cordon revert %s %s' gives up its commits",
			   git_sides_lack_base(sides)
				   ? "Git on the host has pruned commits that the sandbox builds on"
				   : "the sandbox's commits or its index cannot be read or merged",
			   sandbox, repository, sandbox, repository);
}

bool same_or_none(const char *left, const char *right)
{
	return left && right ? text_equal(left, right) : left == right;
}

bool heads_moved(const struct heads *heads, enum side side)
{
	return !same_or_none(heads->value[side], heads->value[SIDE_BASE]) ||
	       !same_or_none(heads->id[side], heads->id[SIDE_BASE]);
}

bool heads_go_with_host(const struct heads *heads)
{
	const char *hosts = heads->value[SIDE_HOST];

	if (same_or_none(hosts, heads->value[SIDE_BASE]) ||
	    same_or_none(hosts, heads->value[SIDE_GUEST]))
		return false;
	return same_or_none(heads->value[SIDE_GUEST], heads->value[SIDE_BASE]) ||
	       (!same_or_none(heads->id[SIDE_HOST], heads->id[SIDE_BASE]) &&
		(refs_target(hosts) || refs_target(heads->value[SIDE_BASE])));
}

bool git_sides_abandoned_merge(const struct git_sides *sides, const struct delta *repository,
			       const char *git_dir)
{
	struct merged_tree *merged = sides->objects->merged;
	scoped_free char *path = text_format("%s/%s.", repository->path, git_dir);
	scoped_free char *directory = path_parent(path);
	scoped_free char *name = text_format("%sMERGE_HEAD", git_dir);
	const struct layer_entry *head =
		layer_entry(merged->layer, layer_directory(merged->layer, directory), "HEAD");
	scoped_merged_file pending = {0};

	if (!head || !head->baseline || !head->baseline->has_markers)
		return false;

	scoped_heads heads = git_sides_heads(sides, git_dir);

	merged_below(merged, &sides->directory[SIDE_GUEST], name, &pending);
	return !pending.mode && heads.id[SIDE_BASE] && heads.id[SIDE_GUEST] &&
	       !objects_contains(sides->objects, heads.id[SIDE_GUEST], heads.id[SIDE_BASE]);
}
