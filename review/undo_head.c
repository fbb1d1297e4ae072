#include "review/undo_head.h"

#include <string.h>

#include "base/path.h"
#include "review/git_dir.h"
#include "review/refs.h"

/* The caller frees it. */
static char *repository_of(const char *git_dir)
{
	scoped_free char *parent = path_parent(git_dir);

	return text_equal(basename(parent), "worktrees") ? path_parent(parent) : text_copy(git_dir);
}

/* HEAD's value, a newline, and the id that it leads to. The caller frees it. */
static char *describe_head(struct review *review, const char *git_dir)
{
	scoped_free char *repository = repository_of(git_dir);
	scoped_free char *path = path_join(git_dir, "HEAD");
	const struct merged_file directory = git_dir_on_host(repository);
	scoped_refs refs = {0};

	if (refs_open(&review->merged, &directory, git_format_on_host(repository), &refs) < 0)
		return text_copy("\n");

	scoped_free char *value = refs_value(&refs, path_relative(path, repository));
	scoped_free char *id = refs_resolve(&refs, value);

	return text_format("%s\n%s", value ? value : "", id ? id : "");
}

void undo_head_note(struct review *review, struct plan *plan)
{
	for_each_step(step, plan) {
		if (step->kind != STEP_PUT_GITS || !text_equal(basename(step->path), "index"))
			continue;

		scoped_free char *git_dir = path_parent(step->path);

		step->head = describe_head(review, git_dir);
	}
}

static bool writes(const struct plan *plan, const char *directory, const char *name)
{
	scoped_free char *path = path_join(directory, name);

	for_each_step(step, plan) {
		if (text_equal(step->path, path))
			return true;
	}
	return false;
}

bool undo_head_has_moved(struct review *review, const struct plan *applied, const struct step *step)
{
	if (!step->head || !step->git_dir || step->role != ROLE_INDEX ||
	    writes(applied, step->git_dir, "HEAD") ||
	    writes(applied, step->git_dir, "reftable/tables.list"))
		return false;

	scoped_free char *repository = repository_of(step->git_dir);
	scoped_free char *now = describe_head(review, step->git_dir);
	scoped_free char *value = must_have(strndup(step->head, strcspn(step->head, "\n")));
	const char *branch = refs_target(value);

	if (branch && (writes(applied, repository, branch) ||
		       writes(applied, repository, "reftable/tables.list")))
		return strncmp(now, step->head, strlen(value) + 1) != 0;
	return !text_equal(now, step->head);
}
