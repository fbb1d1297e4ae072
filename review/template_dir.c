#include "review/template_dir.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/directory.h"
#include "base/number.h"
#include "base/path.h"
#include "cli/say.h"
#include "review/attributes.h"

static char *birthplace(const struct plan *plan, const char *directory)
{
	return text_format("%s/%s-new", directory, basename(plan->stages.items[0]));
}

/* Its owner may use it, whatever the model's mode is. */
static mode_t mode_like(struct transaction *transaction, const char *model)
{
	return (cursor_mode(&transaction->cursor, model) & ALLPERMS) | S_IRWXU;
}

/* A later chmod(2) would clear the set-group-id bit, unless we are in the group. */
static int make_with_mode(struct spot spot, mode_t mode)
{
	const mode_t mask = umask(0);
	int err = (int)checked(mkdirat(spot.directory.raw, spot.name, mode));

	umask(mask);
	return err;
}

static bool make_by_inheritance(struct transaction *transaction, const char *model,
				struct spot place)
{
	scoped_free char *path = birthplace(transaction->plan, model);
	const mode_t mode = mode_like(transaction, model);
	struct spot spot;

	if (cursor_find(&transaction->cursor, path, &spot) < 0 || make_with_mode(spot, mode) < 0)
		return false;
	if (faccessat(spot.directory.raw, spot.name, R_OK | W_OK | X_OK, 0) == 0 &&
	    renameat(spot.directory.raw, spot.name, place.directory.raw, place.name) == 0)
		return true;
	unlinkat(spot.directory.raw, spot.name, AT_REMOVEDIR);
	return false;
}

static int copy_attributes(struct transaction *transaction, const char *model, struct spot place)
{
	const mode_t wanted = mode_like(transaction, model);
	scoped_fd directory = HOST_FD_NONE;
	struct stat status;
	int err = directory_open(place.directory, place.name, &directory);

	if (err == 0)
		err = attributes_copy(&transaction->cursor, model, directory);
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
static int make_like(struct transaction *transaction, const char *model, struct spot place,
		     bool copies_all)
{
	bool inherited = make_by_inheritance(transaction, model, place);

	if (!inherited && mkdirat(place.directory.raw, place.name, S_IRWXU) < 0)
		return last_error();
	return inherited && !copies_all ? 0 : copy_attributes(transaction, model, place);
}

int nursery_prepare(struct nursery *nursery, struct transaction *transaction,
		    const struct step *step)
{
	struct cursor *cursor = &transaction->cursor;

	if (nursery->model == step->model && nursery->stage == step->stage)
		return 0;
	text_replace(&nursery->name, NULL);
	*nursery = (struct nursery){step->model, step->stage, nursery->count + 1, NULL, false};
	if (!attributes_are_inherited(cursor, step->model->path) &&
	    !attributes_are_inherited(cursor, transaction->plan->stages.items[step->stage]))
		return 0;
	nursery->name = text_format("nursery-%zu", nursery->count);
	nursery->has_default_acl = attributes_have_default_acl(cursor, step->model->path);
	return make_like(transaction, step->model->path,
			 (struct spot){transaction->stages[step->stage], nursery->name}, false);
}

void nursery_free(struct nursery *nursery)
{
	free(nursery->name);
}

int nursery_stage_directory(struct transaction *transaction, const struct step *step)
{
	const struct decimal name = decimal(step->number);

	return make_like(transaction, step->model->path,
			 (struct spot){transaction->stages[step->stage], name.text}, true);
}

void nursery_remove_strays(struct transaction *transaction)
{
	if (transaction->plan->stages.count == 0)
		return;
	for_each_step(step, transaction->plan) {
		if (!S_ISDIR(step->expected.mode))
			continue;

		scoped_free char *path = birthplace(transaction->plan, step->path);
		struct spot spot;

		if (cursor_find(&transaction->cursor, path, &spot) == 0)
			unlinkat(spot.directory.raw, spot.name, AT_REMOVEDIR);
	}
}
