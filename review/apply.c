/* `cordon apply`. */
#include <string.h>

#include "cli/say.h"
#include "layer/edit.h"
#include "layer/save.h"
#include "review/apply_merge.h"
#include "review/apply_obstacles.h"
#include "review/apply_summary.h"
#include "review/branch.h"
#include "review/databases.h"
#include "review/fit.h"
#include "review/monitor.h"
#include "review/picks.h"
#include "review/plan.h"
#include "review/remainder.h"
#include "review/request.h"
#include "review/tally.h"
#include "review/undo_head.h"
#include "review/writer_client.h"
#include "state/choose.h"

#define FIELD(name) offsetof(struct apply_options, name)

static const struct setting settings[] = {
	{"exclude", 0, SETTING_LIST, FIELD(choice.excludes), "GLOB",
	 "leave these in the sandbox; repeatable"},
	{"include-ignored", 0, SETTING_FLAG, FIELD(choice.include_ignored), NULL,
	 "apply what the project ignores too"},
	{"allow-risky", 0, SETTING_LIST, FIELD(allowed), "GLOB",
	 "apply these though the host may run them; repeatable"},
	{"merge", 0, SETTING_FLAG, FIELD(merge), NULL,
	 "merge what both you and the sandbox have changed"},
	{"branch", 0, SETTING_TEXT, FIELD(branch), "BRANCH",
	 "only make this new branch, with the commits and the other changes"},
	{"patch", 'p', SETTING_FLAG, FIELD(patch), NULL, "choose hunks, as with 'git add -p'"},
	{"dry-run", 'n', SETTING_FLAG, FIELD(dry_run), NULL, "list what would be applied"},
	{"force", 'f', SETTING_FLAG, FIELD(force), NULL,
	 "overwrite what has changed on the host, and save a copy"},
	{"json", 0, SETTING_FLAG, FIELD(json), NULL, "report as one JSON object"},
	{0},
};

static bool settles_anything(const struct review *review, const struct git_plan *git)
{
	for_each_delta(delta, review) {
		if (delta->fate != FATE_KEEP)
			return true;
	}
	return git->count > 0;
}

static int remove_sandbox(void *self, UNUSED char *const *words)
{
	struct sandbox *sandbox = self;

	return choose_is_wanted(sandbox) || sandbox->running ? -EPERM : sandbox_remove(sandbox);
}

static int write_project(struct review *review, const struct git_plan *git,
			 const struct apply_summary *result, struct apply_options *options)
{
	scoped_plan plan = {.summary = tally_describe(&result->applied)};
	int err = plan_make(review, git, &plan);

	undo_head_note(review, &plan);
	plan.merges = options->merges;
	options->merges = (struct text_list){0};
	if (err == 0)
		err = writer_prepare_apply(review, &plan);
	if (err < 0 || options->dry_run)
		return err;
	err = remainder_build(review);
	if (err == 0)
		return writer_commit(review, &options->report.saved);
	review_fail(review, err, "write in", review->sandbox->path);
	layer_abandon_edits(review->merged.layer);
	return -EIO;
}

static int carry_out(struct request *request, const struct git_plan *git,
		     struct apply_options *options)
{
	const bool dry_run = options->dry_run;
	struct review *review = &request->review;
	struct sandbox *sandbox = &request->sandbox;
	const struct apply_summary result = apply_summary_count(review, git);
	const bool keeps_sandbox = choose_is_wanted(sandbox) || sandbox->running ||
				   apply_summary_leaves_work(&result) ||
				   damage_exists(&review->damage);
	const bool writes = settles_anything(review, git);
	int err = writes ? write_project(review, git, &result, options) : 0;

	if (err < 0)
		return err;
	options->report.left_out =
		result.ignored + result.bookkeeping + result.others + result.outside;
	if (dry_run && !options->json)
		apply_summary_list(review, git);
	else if (!dry_run && writes && keeps_sandbox)
		layer_tidy(review->merged.layer); /* what this leaves, the next run removes */
	apply_summary_say(review, &result, git, dry_run);
	if (!dry_run && !keeps_sandbox && (err = monitor_ask(remove_sandbox, sandbox, NULL)) < 0)
		say("cannot remove sandbox %s: %s", sandbox->name, strerror(-err));
	return 0;
}

static int apply_unless_stopped(struct request *request, struct git_plan *git,
				struct apply_options *options)
{
	if (apply_report_obstacles(&request->review, git, options)) {
		apply_summary_say_outside(&request->review);
		return STATUS_STOPPED;
	}

	const int err = carry_out(request, git, options);

	if (err != -EAGAIN && err != -EPERM)
		return err;
	say("%s: %s", err == -EAGAIN ? "conflict" : "nothing was applied", request->problem.text);
	apply_report_add_obstacle(&options->report, err == -EAGAIN ? "conflict" : "refused", NULL,
				  request->problem.text);
	return STATUS_STOPPED;
}

static void grant(struct request *request, const struct apply_options *options)
{
	request->grant.tries = true;
	request->grant.applies = !options->dry_run;
	request->grant.includes_ignored = options->choice.include_ignored;
	request_allow_risky(request, &options->allowed);
	if (!options->dry_run)
		monitor_offer(remove_sandbox, &request->sandbox);
}

/* Gives each delta its fate. */
static int choose(struct review *review, struct apply_options *options, struct git_plan *git)
{
	int result = options->patch ? picks_narrow(&options->picks, review, &options->choice) : 0;

	if (result == 0 && options->merge)
		result = apply_merge(review, &options->choice, options->force, &options->report,
				     &options->merges);
	if (result != 0)
		return result;
	if (options->branch)
		return branch_prepare(review, &options->choice, options->branch, git);
	select_deltas(review, &options->choice);
	result = options->patch ? picks_deliver(&options->picks, review, options->merge) : 0;
	return result != 0 ? result : databases_check_fates(review);
}

static int apply(struct request *request, struct apply_options *options)
{
	scoped_git_plan git = {0};

	grant(request, options);

	int err = request_compare(request, CATALOG_CHANGE, &options->choice);

	if (err < 0)
		return err;
	options->choice.allowed = &options->allowed;
	err = choose(&request->review, options, &git);
	if (err == 0)
		err = fit_check(&request->review, &git.notes);
	options->pending_merge = apply_find_pending_merge(&request->review);
	if (err == 0)
		err = git_plan_make(&request->review, &git);
	if (err < 0)
		return err;

	const bool is_planned = err == 0;

	if (is_planned)
		err = apply_unless_stopped(request, &git, options);
	options->report.is_stopped = err == STATUS_STOPPED;
	options->report.is_dry_run = options->dry_run;
	if (err >= 0 && options->json)
		apply_report_print(&options->report, &request->review, &git);
	/* This compares anew, which puts the plan out of date. */
	if (is_planned && err == STATUS_STOPPED && !options->force)
		apply_merge_advise(&request->review, &options->choice, options->merge,
				   options->outlasts_merge);
	if (err == STATUS_STOPPED || options->dry_run)
		layer_abandon_edits(request->review.merged.layer);
	return err;
}

/* This returns twice: in the child that asks, and then in the parent. */
static int apply_hunks(struct request *request, struct apply_options *options)
{
	if (options->branch || options->json)
		return problem_set(&request->problem, -EINVAL, "choose one of --patch and %s",
				   options->branch ? "--branch" : "--json");

	bool is_child = false;
	int result = picks_fork(&options->picks, &request->problem, &is_child);

	if (!is_child)
		return result != 0 || picks_are_empty(&options->picks) ? result
								       : apply(request, options);
	result = request_compare(request, CATALOG_LOOK, &options->choice);
	options->choice.allowed = &options->allowed;
	return result < 0 ? result
			  : picks_ask(&options->picks, &request->review, &options->choice,
				      (struct conflict_rule){options->force, options->merge});
}

static int apply_main(char **argv)
{
	scoped_request request = REQUEST_NONE;
	struct apply_options options = {.picks = PICKS_NONE};
	int result = request_parse(&request, &apply_command, argv, &options);

	result = result == 0  ? (options.patch ? apply_hunks : apply)(&request, &options)
		 : result < 0 ? result
			      : 0;
	picks_free(&options.picks);
	text_list_free(&options.merges);
	apply_report_free(&options.report);
	setting_free_all(settings, &options);
	text_list_free(&options.choice.paths);
	return request_finish(&request, result);
}

const struct command apply_command = {
	.name = "apply",
	.main = apply_main,
	.usage = "[NAME] [PATH...] [OPTION...]",
	.description =
		"Brings a sandbox's changes into the project, at each PATH or everywhere.\n"
		"The sandbox keeps what is left out, and 'cordon undo' takes an apply back.\n"
		"On a conflict or a risky path, changes nothing and exits with 1.\n"
		"NAME may be left out if the current directory has one sandbox.",
	.settings = settings,
};
