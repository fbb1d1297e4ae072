#include "review/host_moves.h"

#include "base/path.h"
#include "base/scoped.h"
#include "review/git_sides.h"

bool host_has_moved_on(struct review *review)
{
	const struct info *info = &review->sandbox->info;
	scoped_free char *inside = info->target ? path_join(info->target, ".git") : NULL;
	char *path = info->repository ? info->repository : inside;
	const struct layer_node *node = path ? layer_directory(review->merged.layer, path) : NULL;
	struct delta repository = {.path = path, .label = ".git", .host.mode = S_IFDIR};

	if (!node || !node->state.has_git_snapshot)
		return false;

	struct objects objects = {.format = git_format_on_host(path), .merged = &review->merged};
	scoped_free char *git_dir = info->git_dir && path_below(info->git_dir, path)
					    ? text_format("%s/", path_relative(info->git_dir, path))
					    : text_copy("");
	scoped_merged_file guest = {0};
	scoped_git_sides sides = {0};
	int err = merged_part(&review->merged, path, &guest);

	repository.guest = guest;
	if (err < 0 || git_sides_open(review, &repository, &objects, &sides) < 0)
		return false;

	scoped_heads heads = git_sides_heads(&sides, git_dir);

	return heads_moved(&heads, SIDE_HOST) &&
	       !same_or_none(heads.id[SIDE_HOST], heads.id[SIDE_GUEST]);
}
