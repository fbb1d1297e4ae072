/* `cordon diff`. */
#include <string.h>

#include "review/diff_tool.h"
#include "review/listing.h"
#include "review/operator_command.h"
#include "review/request.h"

struct diff_options {
	struct choice choice; /* first, so that it leads to the rest */
	struct review *review;
	struct git_plan git;
	char *colour;
	char *tool;
	char *since;
	bool stat;
	bool name_status;
	bool json;
	bool all;
	bool text;
	bool no_pager;
};

#define FIELD(name) offsetof(struct diff_options, name)

static const struct setting settings[] = {
	{"stat", 0, SETTING_FLAG, FIELD(stat), NULL, "count the changed lines of each file"},
	{"name-status", 0, SETTING_FLAG, FIELD(name_status), NULL,
	 "list the paths, each with a letter"},
	{"json", 0, SETTING_FLAG, FIELD(json), NULL, "list them as one JSON object"},
	{"tool", 0, SETTING_TEXT, FIELD(tool), "COMMAND",
	 "run this on two directories, before and after"},
	{"since", 0, SETTING_NAME, FIELD(since), "LABEL",
	 "show what has changed after this checkpoint"},
	{"include-ignored", 0, SETTING_FLAG, FIELD(choice.include_ignored), NULL,
	 "show what the project ignores"},
	{"all", 0, SETTING_FLAG, FIELD(all), NULL, "show that, and Git's own files"},
	{"exclude", 0, SETTING_LIST, FIELD(choice.excludes), "GLOB", "leave these out; repeatable"},
	{"text", 'a', SETTING_FLAG, FIELD(text), NULL, "show binary files as text"},
	{"color", 0, SETTING_TEXT, FIELD(colour), "WHEN", "always, never or auto"},
	{"no-pager", 0, SETTING_FLAG, FIELD(no_pager), NULL, "do not start $PAGER on a terminal"},
	{0},
};

static int check_options(struct diff_options *options, struct problem *problem)
{
	if (!options->colour)
		options->colour = text_copy("auto");
	if (options->stat + options->name_status + options->json + !!options->tool > 1)
		return problem_set(problem, -EINVAL,
				   "choose one of --stat, --name-status, --json and --tool");
	if (options->tool && !options->tool[strspn(options->tool, " \t\n")])
		return problem_set(problem, -EINVAL,
				   "--tool needs a command, such as 'meld' or 'diff -ru'");
	if (!text_equal(options->colour, "auto") && !text_equal(options->colour, "always") &&
	    !text_equal(options->colour, "never"))
		return problem_set(problem, -EINVAL,
				   "--color is always, never or auto, and not '%s'",
				   options->colour);
	return 0;
}

static const struct git_plan *preview(struct diff_options *options)
{
	/* No commit is about to arrive in a checkpoint, so there the plan stays empty. */
	if (options->since)
		options->git.incoming.choice = &options->choice;
	else if (!options->git.is_preview)
		git_plan_preview(options->review, &options->choice,
				 !options->json && !options->name_status, &options->git);
	return &options->git;
}

static bool names_change_in_git(const struct choice *choice, const char *label)
{
	return incoming_touches(&preview((struct diff_options *)choice)->incoming, label);
}

static int show(struct diff_options *options)
{
	scoped_listing listing =
		listing_make(options->review, &options->choice, preview(options), options->all);

	listing.all_text = options->text;
	if (options->tool)
		return diff_tool_run(&listing, options->tool);
	if (options->json) {
		listing_print_json(&listing);
		return 0;
	}

	scoped_output output =
		output_open(options->colour, !options->no_pager && listing.tally.total > 0);

	if (!options->name_status)
		return options->stat ? listing_print_stat(&listing, &output)
				     : listing_print_patch(&listing, &output);
	listing_print_names(&listing, &output);
	return 0;
}

static int diff(struct request *request, struct diff_options *options)
{
	int err = check_options(options, &request->problem);

	request->since.label = options->since;
	output_offer_pager();
	if (options->tool)
		operator_command_offer(options->tool);
	if (err == 0)
		err = request_compare(request, CATALOG_LOOK, &options->choice);
	return err < 0 ? err : show(options);
}

static int diff_main(char **argv)
{
	scoped_request request = REQUEST_NONE;
	struct diff_options options = {.choice.names_other_change = names_change_in_git,
				       .review = &request.review};
	int result = request_parse(&request, &diff_command, argv, &options);

	result = result == 0 ? diff(&request, &options) : result < 0 ? result : 0;
	git_plan_free(&options.git);
	setting_free_all(settings, &options);
	text_list_free(&options.choice.paths);
	return request_finish(&request, result);
}

const struct command diff_command = {
	.name = "diff",
	.main = diff_main,
	.usage = "[NAME] [PATH...] [OPTION...]",
	.description = "Shows what was changed in a sandbox, as a patch that 'git apply' takes.\n"
		       "NAME may be left out if the current directory has one sandbox.",
	.settings = settings,
};
