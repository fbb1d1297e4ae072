/* `cordon revert`. */
#include "base/scoped.h"
#include "cli/json.h"
#include "cli/say.h"
#include "review/databases.h"
#include "review/remainder.h"
#include "review/request.h"
#include "review/tally.h"
#include "review/writer_client.h"

struct revert_options {
	struct choice choice;
	bool json;
};

static const struct setting settings[] = {
	{"json", 0, SETTING_FLAG, offsetof(struct revert_options, json), NULL,
	 "list the paths as one JSON object"},
	{0},
};

/* The host's file can show only in a directory, so one that the guest has removed comes back. */
static int clear_the_way(struct review *review, struct delta *delta)
{
	for (struct delta *above = delta->parent; above && delta->host.mode;
	     above = above->parent) {
		if (above->guest.mode && !S_ISDIR(above->guest.mode) && above->fate != FATE_DROP)
			return problem_set(
				review->problem, -ENOTDIR,
				"the sandbox has a file in the place of the directory '%s'; "
				"revert that",
				above->label);
	}
	delta_follow_host(delta);
	return 0;
}

/* Refs need their objects, and the index its HEAD. */
static int check_gits(struct review *review, const struct choice *choice, const struct delta *delta)
{
	const struct delta *repository = delta->repository;

	if (!delta->differs || !repository || choice_names(choice, repository) ||
	    !(delta_is_gits(delta) || delta_snapshot(delta)))
		return 0;
	return problem_set(review->problem, -EINVAL,
			   "Git's own files go together; revert all of '%s', or use Git inside",
			   repository->label);
}

/* Either name of a rename stands for both. */
static bool is_chosen(const struct choice *choice, const struct delta *delta)
{
	const struct delta *partner = delta_partner(delta);

	return choice_names(choice, delta) ||
	       (partner && !delta_is_implied(delta) && !delta_is_implied(partner) &&
		choice_names(choice, partner));
}

static int drop_chosen(struct review *review, const struct choice *choice, json_t *paths)
{
	for_each_delta(delta, review) {
		if (!is_chosen(choice, delta))
			continue;
		if (delta_is_listed(delta) || (delta->differs && delta->to))
			json_array_append_new(paths, json_of_text(delta->label));
		delta->fate = FATE_DROP;
	}
	for_each_delta(delta, review) {
		if (delta->fate != FATE_DROP)
			continue;
		delta->held = NULL;

		int err = check_gits(review, choice, delta);

		if (err == 0 && delta->differs)
			err = clear_the_way(review, delta);
		if (err < 0)
			return err;
	}
	return databases_check_fates(review);
}

static int revert(struct request *request, struct revert_options *options, json_t *paths)
{
	struct review *review = &request->review;
	int err = request->operands.count > 0
			  ? request_compare(request, CATALOG_CHANGE, &options->choice)
			  : 0;

	if (err == 0 && options->choice.paths.count == 0)
		return problem_set(
			&request->problem, -EINVAL,
			"name the paths to revert, or '.' for all; the usage is: cordon revert %s",
			revert_command.usage);
	if (err == 0)
		err = drop_chosen(review, &options->choice, paths);
	if (err == 0)
		err = remainder_build(review);
	if (err == 0 && review->count > 0)
		err = writer_store_layer(review);
	if (err < 0)
		return err;
	say("reverted %zu change%s in sandbox %s", json_array_size(paths),
	    plural(json_array_size(paths)), request->sandbox.name);
	if (options->json)
		json_print(json_pack("{s:i, s:o, s:O}", "version", 1, "sandbox",
				     json_of_identifier(request->sandbox.name), "reverted", paths));
	return 0;
}

static int revert_main(char **argv)
{
	scoped_request request = REQUEST_NONE;
	struct revert_options options = {0};
	json_t *paths = must_have(json_array());
	int result = request_parse(&request, &revert_command, argv, &options);

	result = result == 0 ? revert(&request, &options, paths) : result < 0 ? result : 0;
	json_decref(paths);
	text_list_free(&options.choice.paths);
	return request_finish(&request, result);
}

const struct command revert_command = {
	.name = "revert",
	.main = revert_main,
	.usage = "[NAME] PATH... [OPTION...]",
	.description =
		"Drops a sandbox's changes at each PATH, so that it sees the host's files there.\n"
		"NAME may be left out if the current directory has one sandbox.",
	.settings = settings,
};
