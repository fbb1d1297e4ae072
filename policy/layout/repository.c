/* Shows the target's repository where that lies elsewhere. state/worktree.h has the reasoning. */
#include "base/escape.h"
#include "base/scoped.h"
#include "policy/layout/builder.h"
#include "state/worktree.h"

static bool can_be_shown(const struct layout_builder *builder, const char *path)
{
	return !text_equal(path, "/") && !layout_reserves(path) &&
	       !path_within(path, builder->state) && !text_list_has(&builder->layout->homes, path);
}

/*
 * Only the repository's own path counts. If a directory around it did, `--allow-read ~/src` would
 * let a project choose which of the repositories there an apply writes to.
 */
static bool counts(const struct layout_builder *builder, const struct worktree_link *link)
{
	const struct text_list *allowed = &builder->policy->allow_read;
	scoped_list named = {0};

	for (size_t i = 0; i < allowed->count; i++) {
		scoped_resolution resolution = {0};

		if (path_resolve(allowed->items[i], &resolution) == 0)
			text_list_add(&named, move_pointer(&resolution.end));
	}
	return worktree_link_counts(link, builder->layout->target, &named);
}

static void note_wanted(struct layout *layout, const char *path)
{
	scoped_free char *word = escape_shell_word(path);

	text_replace(&layout->git_options,
		     text_format("%s%s--allow-read %s",
				 layout->git_options ? layout->git_options : "",
				 layout->git_options ? " " : "", word));
}

/* No lender knows who borrows from it, so only the operator can vouch for one. */
static void check_alternates(struct layout_builder *builder, const char *repository)
{
	struct layout *layout = builder->layout;
	scoped_list alternates = {0};

	worktree_list_alternates(repository, &alternates);
	for (size_t i = 0; i < alternates.count; i++) {
		scoped_resolution way = {0};

		if (!worktree_is_object_directory(alternates.items[i]) ||
		    path_resolve(alternates.items[i], &way) < 0 || !can_be_shown(builder, way.end))
			continue;
		if (layout_shows(layout, way.end) || layout_target_shows(layout, way.end))
			layout_note_links(builder, &way);
		else
			note_wanted(layout, way.end);
	}
}

static void add_linked(struct layout_builder *builder, const struct worktree_link *link)
{
	struct layout *layout = builder->layout;

	if (path_within(link->way.end, layout->target) || !can_be_shown(builder, link->repository))
		return;
	if (!counts(builder, link)) {
		note_wanted(layout, link->repository);
		return;
	}
	layout_note_links(builder, &link->way);
	layout_add_part(layout, VIEW_REPOSITORY, link->repository)->read_only =
		builder->policy->read_only;
	layout->repository = text_copy(link->repository);
	layout->git_dir = text_copy(link->way.end);
}

void layout_add_repository(struct layout_builder *builder)
{
	scoped_worktree_link link = {0};
	scoped_free char *own = path_join(builder->layout->target, ".git");
	const bool is_linked = worktree_find(builder->layout->target, &link);

	if (is_linked)
		add_linked(builder, &link);
	check_alternates(builder, is_linked ? link.repository : own);
}
