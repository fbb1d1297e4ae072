/* `cordon discard`. */
#include <string.h>

#include "cli/duration.h"
#include "cli/say.h"
#include "cli/status.h"
#include "launcher/commands/commands.h"
#include "state/branch.h"
#include "state/catalog.h"
#include "state/checkpoint.h"
#include "state/choose.h"
#include "state/home.h"
#include "state/review_client.h"

struct request {
	struct text_list names;
	bool all;
	bool only_ignored;
	char *older_than;
	uint64_t age; /* milliseconds */
	char *home;
};

static void request_free(struct request *request)
{
	setting_free_all(discard_command.settings, request);
	text_list_free(&request->names);
}

/* The project and the home get what is due to them first. */
static int remove_locked(const struct state *state, struct sandbox *sandbox, bool insists,
			 struct problem *problem)
{
	struct problem unsaved = {0};
	int err = review_recover(sandbox);

	if (err == -ECANCELED && insists)
		say("an apply of sandbox %s stays incomplete; files that it was moving may lie in "
		    "a "
		    ".cordon-apply-* directory of the project",
		    sandbox->name);
	else if (err < 0)
		return err == -ENOENT ? 0 : catalog_explain(sandbox, err, problem);
	err = home_save(state, sandbox, &unsaved);
	if (err < 0 && !insists)
		return problem_set(problem, err, "%s; 'cordon discard %s' gives them up",
				   unsaved.text, sandbox->name);
	if (err < 0)
		say("the changes that sandbox %s held for home %s could not be saved",
		    sandbox->name, sandbox->info.home);

	const size_t checkpoints = checkpoints_count(sandbox);

	err = sandbox_remove(sandbox);
	if (err < 0)
		return problem_set(problem, err, "cannot remove sandbox %s: %s", sandbox->name,
				   strerror(-err));
	if (checkpoints > 0)
		say("discarded sandbox %s, with its %zu checkpoint%s", sandbox->name, checkpoints,
		    checkpoints == 1 ? "" : "s");
	else
		say("discarded sandbox %s", sandbox->name);
	return 0;
}

static bool is_sweep(const struct request *request)
{
	return request->all || request->older_than || request->only_ignored;
}

/* A sandbox that was given a name may be kept for its ignored files, such as installed packages. */
static bool is_due(const struct request *request, const struct sandbox *sandbox)
{
	if (request->older_than &&
	    time(NULL) - sandbox_last_used(sandbox) < (time_t)(request->age / 1000))
		return false;
	return !request->only_ignored ||
	       (!choose_is_wanted(sandbox) && choose_holds_only_ignored(sandbox));
}

/* Returns false after printing an error. */
static bool discard(const struct state *state, const struct request *request, const char *name)
{
	scoped_sandbox sandbox = SANDBOX_NONE;
	struct problem problem = {0};
	int err = catalog_open(state, name, CATALOG_REMOVE, &sandbox, &problem);
	bool sweeping = is_sweep(request);

	if (sweeping && err == -EBUSY && request->all && !request->only_ignored)
		say("sandbox %s is running, and stays", name);
	if (sweeping && (err == -EBUSY || err == -ENOENT))
		return true;
	if (err == 0 && is_due(request, &sandbox))
		err = remove_locked(state, &sandbox, !sweeping, &problem);
	if (err < 0)
		say("%s", problem.text);
	return err == 0;
}

/* One word that is no sandbox, such as a file's name, means that the command was misunderstood. */
static bool check_names(const struct state *state, const struct text_list *names)
{
	bool all_found = true;

	for (size_t i = 0; i < names->count; i++) {
		scoped_sandbox sandbox = SANDBOX_NONE;
		struct problem problem = {0};

		if (catalog_open(state, names->items[i], CATALOG_REMOVE, &sandbox, &problem) < 0) {
			say("%s%s", problem.text,
			    names->count > 1 ? "; nothing was discarded" : "");
			all_found = false;
		}
	}
	return all_found;
}

static bool is_repeated(const struct text_list *names, size_t index)
{
	return text_list_has(&(struct text_list){names->items, index}, names->items[index]);
}

static bool discard_chosen(const struct state *state, struct request *request)
{
	bool done = true;

	catalog_remove_leftovers(state);
	if (is_sweep(request))
		catalog_remove_unused(state);
	branch_free_unused(state);
	if (request->all || request->older_than)
		catalog_list(state, &request->names);
	else if (request->only_ignored)
		choose_list_here(state, &request->names);
	else if (request->names.count == 0)
		return discard(state, request, NULL);
	else if (!check_names(state, &request->names))
		return false;
	for (size_t i = 0; i < request->names.count; i++)
		done &= is_repeated(&request->names, i) ||
			discard(state, request, request->names.items[i]);
	return done;
}

static int check(struct request *request, struct problem *problem)
{
	if ((request->names.count > 0) + request->all + !!request->older_than + !!request->home > 1)
		return problem_set(problem, -EINVAL,
				   "names, --all, --older-than and --home contradict each other; "
				   "give one of them");
	if (request->only_ignored && (request->names.count > 0 || request->home))
		return problem_set(
			problem, -EINVAL,
			"--only-ignored chooses the sandboxes itself; give no name and no --home");
	if (request->older_than && duration_parse(request->older_than, &request->age) < 0)
		return problem_set(problem, -EINVAL,
				   "--older-than '%s' is not a duration; write 30m, 12h or 7d",
				   request->older_than);
	return 0;
}

static int discard_main(char **argv)
{
	__attribute__((cleanup(request_free))) struct request request = {0};
	scoped_state state = STATE_NONE;
	struct problem problem = {0};
	int status = 0;

	if (!command_parse_mixed(&discard_command, argv, &request, &request.names, &status))
		return status;

	int err = check(&request, &problem);

	if (err == 0)
		err = catalog_open_state(&state, &problem);
	if (err == 0 && !request.home)
		return discard_chosen(&state, &request) ? 0 : STATUS_FAILED;
	if (err == 0)
		err = home_remove(&state, request.home, &problem);
	if (err < 0) {
		say("%s", problem.text);
		return STATUS_FAILED;
	}
	say("discarded home %s", request.home);
	return 0;
}

static const struct setting discard_settings[] = {
	{"all", 0, SETTING_FLAG, offsetof(struct request, all), NULL,
	 "every sandbox that is not running, of every project"},
	{"older-than", 0, SETTING_TEXT, offsetof(struct request, older_than), "DURATION",
	 "those of them not used for 30m, 12h, 7d..."},
	{"only-ignored", 0, SETTING_FLAG, offsetof(struct request, only_ignored), NULL,
	 "the unnamed ones here that hold only ignored files"},
	{"home", 0, SETTING_NAME, offsetof(struct request, home), "NAME",
	 "a home of --home, and no sandbox"},
	{0},
};

const struct command discard_command = {
	.name = "discard",
	.summary = "throw kept sandboxes away",
	.main = discard_main,
	.usage = "[NAME...] | --all | --older-than DURATION | --only-ignored | --home NAME",
	.description =
		"Removes sandboxes with all their changes and checkpoints. NAME may be left out\n"
		"when the current directory has exactly one sandbox.",
	.settings = discard_settings,
};
