#include "state/choose.h"

#include <string.h>
#include <unistd.h>

#include "base/path.h"
#include "base/scoped.h"
#include "cli/ci_job.h"
#include "cli/say.h"
#include "state/catalog.h"
#include "state/checkpoint.h"
#include "state/retarget.h"
#include "state/review_client.h"

enum {
	MOST_NAMES_IN_A_LINE = 8
};

/* A checkout may serve one CI job after another, or several at once. */
static bool is_of_another_job(const struct sandbox *sandbox, const char *own)
{
	return own && ci_job_is_name(sandbox->name) && !text_equal(sandbox->name, own);
}

void choose_list_here(const struct state *state, struct text_list *names)
{
	scoped_free char *directory = getcwd(NULL, 0);
	scoped_list all = {0};
	size_t deepest = 0;

	catalog_list(state, &all);
	for (size_t i = 0; directory && i < all.count; i++) {
		scoped_sandbox sandbox = SANDBOX_NONE;

		if (catalog_peek(state, all.items[i], &sandbox) < 0)
			continue;

		scoped_free char *moved = retarget_find_moved(&sandbox.info, directory);
		const char *target = moved ? moved : sandbox.info.target;

		if (!target || !path_within(directory, target) || strlen(target) < deepest)
			continue;

		scoped_free char *own = ci_job_name(target);

		if (is_of_another_job(&sandbox, own))
			continue;
		if (strlen(target) > deepest)
			text_list_free(names);
		deepest = strlen(target);
		text_list_add(names, text_copy(sandbox.name));
	}
}

bool choose_is_wanted(const struct sandbox *sandbox)
{
	return sandbox->info.named || checkpoints_count(sandbox) > 0;
}

bool choose_holds_only_ignored(const struct sandbox *sandbox)
{
	if (sandbox->running || review_was_interrupted(sandbox))
		return false;

	json_auto_t *summary = review_summary(sandbox);

	return summary && summary_is_only_ignored(summary);
}

/* Returns how many of the others `discard --only-ignored` would remove. */
static size_t list_with_work(const struct state *state, const struct text_list *names,
			     struct text_list *out)
{
	size_t removable = 0;

	for (size_t i = 0; i < names->count; i++) {
		scoped_sandbox sandbox = SANDBOX_NONE;

		if (catalog_peek(state, names->items[i], &sandbox) < 0 ||
		    !choose_holds_only_ignored(&sandbox))
			text_list_add(out, text_copy(names->items[i]));
		else
			removable += !choose_is_wanted(&sandbox);
	}
	return removable;
}

static char *describe_removable(size_t count)
{
	return count == 0 ? text_copy("")
			  : text_format("; '" DISCARD_IGNORED_COMMAND
					"' removes the %zu that hold%s only ignored files",
					count, count == 1 ? "s" : "");
}

/* `likely` are the ones to name. */
static int refuse_ambiguous(size_t count, const struct text_list *likely, const char *advice,
			    struct problem *problem)
{
	scoped_free char *some = text_copy(likely->items[0]);

	for (size_t i = 1; i < likely->count && i < MOST_NAMES_IN_A_LINE; i++)
		text_replace(&some, text_format("%s, %s", some, likely->items[i]));
	return problem_set(problem, -EINVAL, "this directory has %zu sandboxes; name one: %s%s%s",
			   count, some,
			   count > likely->count || count > MOST_NAMES_IN_A_LINE
				   ? ", or another from 'cordon ls'"
				   : "",
			   advice);
}

static int choose_among(const struct state *state, const struct text_list *names, bool may_guess,
			char **name, struct problem *problem)
{
	scoped_list with_work = {0};
	scoped_free char *advice = describe_removable(list_with_work(state, names, &with_work));

	if (!may_guess || with_work.count != 1)
		return refuse_ambiguous(names->count,
					may_guess && with_work.count > 0 ? &with_work : names,
					advice, problem);
	*name = text_copy(with_work.items[0]);
	say("taking sandbox %s, the only one here with changes to apply%s", *name, advice);
	return 0;
}

static int choose(const struct state *state, bool may_guess, char **name, struct problem *problem)
{
	scoped_list names = {0};
	scoped_free char *job = ci_job_name("");

	choose_list_here(state, &names);
	if (names.count == 0)
		return problem_set(problem, -ENOENT,
				   "this directory has no sandbox%s; name one from 'cordon ls'",
				   job ? " of this job" : "");
	for (size_t i = 0; job && i < names.count; i++) {
		if (ci_job_is_name(names.items[i])) {
			*name = text_copy(names.items[i]);
			return 0;
		}
	}
	if (names.count > 1)
		return choose_among(state, &names, may_guess, name, problem);
	*name = text_copy(names.items[0]);
	return 0;
}

int choose_only(const struct state *state, char **name, struct problem *problem)
{
	return choose(state, false, name, problem);
}

int choose_with_work(const struct state *state, char **name, struct problem *problem)
{
	return choose(state, true, name, problem);
}
