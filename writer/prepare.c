/* Nothing may turn out to be impossible once the first file has been replaced. */
#include <string.h>
#include <unistd.h>

#include "base/path.h"
#include "base/random_word.h"
#include "writer/attributes.h"
#include "writer/saved.h"
#include "writer/transaction.h"

enum {
	/* Up to here, syncing each file costs less than waiting for everybody else's. */
	MOST_SINGLE_SYNCS = 200
};

/* Subvolumes share a mount. */
static bool takes_stage(struct walker *walker, const char *directory, const struct statx *ground)
{
	struct statx status;

	return walker_stat(walker, directory, &status) == 0 && S_ISDIR(status.stx_mode) &&
	       status.stx_mnt_id == ground->stx_mnt_id &&
	       file_id_of(&status).device == file_id_of(ground).device &&
	       access(directory, W_OK) == 0;
}

/* A directory's removal follows the step that opens it. */
static bool stays(const struct plan *plan, const struct step *directory)
{
	const struct step *next = directory + 1;

	return directory->expected.mode &&
	       (next == plan->items + plan->count || !text_equal(next->path, directory->path));
}

/* For a ground that is read-only, any other directory on its mount serves. */
static const char *stage_parent(const struct project *project, struct walker *walker,
				const struct plan *plan, const char *ground)
{
	struct statx status;

	if (walker_stat(walker, ground, &status) < 0 || takes_stage(walker, ground, &status))
		return ground;
	if (takes_stage(walker, project->site.sandbox_path, &status))
		return project->site.sandbox_path;
	for_each_step(step, plan) {
		if (step->kind == STEP_DIRECTORY && stays(plan, step) &&
		    takes_stage(walker, step->path, &status))
			return step->path;
	}
	return ground;
}

static void choose_stages(const struct project *project, struct walker *walker, struct plan *plan)
{
	text_list_free(&plan->stages);
	for (size_t i = 0; i < plan->grounds.count; i++) {
		scoped_free char *word = random_word();
		scoped_free char *name = text_format(STAGE_PREFIX "%s", word);
		const char *parent = stage_parent(project, walker, plan, plan->grounds.items[i]);

		text_list_add(&plan->stages, path_join(parent, name));
	}
}

/* From here on `expected` has its whole mode, which `undo` gives back. */
static int prepare_old_directory(struct walker *walker, struct step *step)
{
	struct statx status;
	struct path_at at;
	int err = walker_stat(walker, step->path, &status);
	const bool is_ours = geteuid() == 0 || status.stx_uid == geteuid();
	const bool sets_mode =
		step->mode && ((step->mode ^ status.stx_mode) & (ACCESSPERMS | S_ISVTX));

	if (S_ISDIR(status.stx_mode))
		step->expected.mode = status.stx_mode;
	if (err == 0)
		err = walker_find(walker, step->path, &at);
	if (err == 0)
		err = (int)checked(faccessat(at.directory.raw, at.name, W_OK | X_OK, 0));
	if (err == -EACCES && is_ours)
		err = 0;
	if (err == 0 && ((sets_mode && !is_ours) || (status.stx_attributes & STATX_ATTR_APPEND)))
		err = -EPERM;
	return err;
}

static int prepare_step(struct project *project, struct walker *walker, struct step *step)
{
	step->under_acl = step->kind == STEP_DIRECTORY && !step->number && step->model_directory &&
			  attributes_have_default_acl(walker, step->model_directory);
	if (step->under_acl)
		step->mode = attributes_mode_under_acl(step->mode);
	if (step->kind != STEP_DIRECTORY || !step->expected.mode)
		return 0;

	const int err = prepare_old_directory(walker, step);

	/* -EPERM would say that the plan exceeds the grant. */
	return err < 0 && project_fail(project, err, "change the directory", step->path) ? -EACCES
											 : 0;
}

int transaction_prepare(struct project *project, struct plan *plan)
{
	const struct write_site *site = &project->site;
	scoped_walker walker = WALKER_NONE;
	int err = 0;

	text_replace(&plan->saved, saved_directory(site->state_path, site->sandbox_name));
	text_replace(&plan->sandbox, text_copy(site->sandbox_name));
	text_replace(&plan->target, text_copy_optional(site->target));
	text_replace(&plan->undoes, text_copy_optional(project->grant.undoes));
	plan->in_bulk = plan->count > MOST_SINGLE_SYNCS;
	choose_stages(project, &walker, plan);
	for (size_t i = 0; i < plan->count && err == 0; i++)
		err = prepare_step(project, &walker, &plan->items[i]);
	return err;
}
