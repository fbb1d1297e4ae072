#include "writer/template_dir.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/directory.h"
#include "base/number.h"
#include "base/path.h"
#include "cli/say.h"
#include "writer/attributes.h"

static char *birthplace(const struct plan *plan, const char *directory)
{
	return text_format("%s/%s-new", directory, basename(plan->stages.items[0]));
}

/* Its owner may use it, whatever the model's mode is. */
static mode_t mode_like(struct transaction *transaction, const char *model)
{
	return (walker_mode(&transaction->walker, model) & ALLPERMS) | S_IRWXU;
}

/* A later chmod(2) would clear the set-group-id bit, unless we are in the group. */
static int make_with_mode(struct path_at at, mode_t mode)
{
	const mode_t mask = umask(0);
	int err = (int)checked(mkdirat(at.directory.raw, at.name, mode));

	umask(mask);
	return err;
}

static bool make_by_inheritance(struct transaction *transaction, const char *model,
				struct path_at place)
{
	scoped_free char *path = birthplace(transaction->plan, model);
	const mode_t mode = mode_like(transaction, model);
	struct path_at at;

	if (walker_find(&transaction->walker, path, &at) < 0 || make_with_mode(at, mode) < 0)
		return false;
	if (faccessat(at.directory.raw, at.name, R_OK | W_OK | X_OK, 0) == 0 &&
	    renameat(at.directory.raw, at.name, place.directory.raw, place.name) == 0)
		return true;
	unlinkat(at.directory.raw, at.name, AT_REMOVEDIR);
	return false;
}

static int copy_attributes(struct transaction *transaction, const char *model, struct path_at place)
{
	const mode_t wanted = mode_like(transaction, model);
	scoped_fd directory = HOST_FD_NONE;
	struct stat status;
	int err = directory_open(place.directory, place.name, &directory);

	if (err == 0)
		err = attributes_copy(&transaction->walker, model, directory);
	if (err == 0)
		err = (int)checked(fstat(directory.raw, &status));
	if (err != 0 || (status.st_mode & ALLPERMS) == wanted)
		return err;
	err = (int)checked(fchmod(directory.raw, wanted));
	if (err == 0 && fstat(directory.raw, &status) == 0 && (wanted & ~status.st_mode & S_ISGID))
		say("cannot keep the set-group-id bit of '%s', since you are not in its group",
		    model);
	return is_unsupported(err) ? 0 : err;
}

/*
 * Only inheritance can give a group that we are not in. It needs a model that we may write in, on
 * the stage's mount; for any other, what can be copied has to do.
 */
static int make_like(struct transaction *transaction, const char *model, struct path_at place,
		     bool copies_all)
{
	bool inherited = make_by_inheritance(transaction, model, place);

	if (!inherited && mkdirat(place.directory.raw, place.name, S_IRWXU) < 0)
		return last_error();
	return inherited && !copies_all ? 0 : copy_attributes(transaction, model, place);
}

int template_dir_prepare(struct template_dir *template_dir, struct transaction *transaction,
			 const struct step *step)
{
	struct walker *walker = &transaction->walker;

	if (template_dir->model && step->model_directory &&
	    text_equal(template_dir->model, step->model_directory) &&
	    template_dir->stage == step->stage)
		return 0;
	text_replace(&template_dir->name, NULL);
	*template_dir = (struct template_dir){step->model_directory, step->stage,
					      template_dir->count + 1, NULL, false};
	if (!step->model_directory ||
	    (!attributes_are_inherited(walker, step->model_directory) &&
	     !attributes_are_inherited(walker, transaction->plan->stages.items[step->stage])))
		return 0;
	template_dir->name = text_format("nursery-%zu", template_dir->count);
	template_dir->has_default_acl = attributes_have_default_acl(walker, step->model_directory);
	return make_like(transaction, step->model_directory,
			 (struct path_at){transaction->stages[step->stage], template_dir->name},
			 false);
}

void template_dir_free(struct template_dir *template_dir)
{
	free(template_dir->name);
}

int template_dir_copy(struct transaction *transaction, const char *model, struct path_at place)
{
	return make_like(transaction, model, place, true);
}

void template_dir_remove_strays(struct transaction *transaction)
{
	if (transaction->plan->stages.count == 0)
		return;
	for_each_step(step, transaction->plan) {
		if (!S_ISDIR(step->expected.mode))
			continue;

		scoped_free char *path = birthplace(transaction->plan, step->path);
		struct path_at at;

		if (walker_find(&transaction->walker, path, &at) == 0)
			unlinkat(at.directory.raw, at.name, AT_REMOVEDIR);
	}
}
