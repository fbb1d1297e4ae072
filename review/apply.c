/* `cordon apply`. */
#include <stdio.h>
#include <string.h>

#include "base/escape.h"
#include "base/glob.h"
#include "cli/say.h"
#include "layer/edit.h"
#include "layer/save.h"
#include "review/apply_json.h"
#include "review/apply_merge.h"
#include "review/branch.h"
#include "review/databases.h"
#include "review/doubt.h"
#include "review/fit.h"
#include "review/monitor.h"
#include "review/picks.h"
#include "review/plan.h"
#include "review/remainder.h"
#include "review/request.h"
#include "review/tally.h"
#include "review/undo_head.h"
#include "review/writer_client.h"

enum {
	MOST_OBSTACLES_LISTED = 100
};

struct apply_options {
	struct choice choice;
	struct text_list allowed;
	struct picks picks;
	bool dry_run;
	bool force;
	bool merge;
	char *branch;
	bool patch;
	bool json;
	struct apply_report report;
	struct text_list merges;	   /* for the plan */
	const struct delta *pending_merge; /* a guest's new MERGE_HEAD, if that was chosen */
};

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

struct obstacle {
	const char *kind; /* in JSON */
	const char *word;
	const char *remedy;
	size_t count;
	struct apply_report *report;
};

static void note_obstacle(struct obstacle *obstacle, const char *label, const char *reason)
{
	if (reason && obstacle->report)
		apply_report_add_obstacle(obstacle->report, obstacle->kind, label, reason);
	if (reason && obstacle->count++ < MOST_OBSTACLES_LISTED)
		say("%s: %s: %s", obstacle->word, label, reason);
}

static bool is_allowed(const struct globs *allowed, const struct delta *delta)
{
	return globs_cover(allowed, delta->label,
			   S_ISDIR(delta->guest.mode ? delta->guest.mode : delta->host.mode));
}

/* A commit is taken whole, so to exclude one of its paths keeps nothing out. */
static void note_risky_commits(struct obstacle *risky, struct git_plan *git,
			       const struct apply_options *options)
{
	scoped_globs allowed = globs_of_options(&options->allowed);

	git_plan_note_excluded(git, &options->choice.excludes);
	for (size_t i = 0; i < git->incoming.risk_count; i++) {
		const struct git_risk *risk = &git->incoming.risks[i];
		scoped_free char *reason =
			text_format("%s; %sonly --exclude .git leaves that out", risk->reason,
				    risk->is_gap ? "" : "a commit or the index changes it, and ");

		if (!globs_cover(&allowed, risk->label, risk->is_gap))
			note_obstacle(risky, risk->label, reason);
	}
}

/* The directory in which Git keeps the state of a rebase or the like that this is a part of. */
static const struct delta *operation_of(const struct delta *delta)
{
	while (delta->parent && delta->repository && delta->parent != delta->repository)
		delta = delta->parent;
	return delta->repository && S_ISDIR(delta->guest.mode) &&
			       (text_starts(delta->name, "rebase-") ||
				text_equal(delta->name, "sequencer"))
		       ? delta
		       : NULL;
}

static const struct delta *find_pending_merge(const struct review *review)
{
	for_each_delta(delta, review) {
		if (delta->fate == FATE_APPLY && delta->role == ROLE_MESSAGE && delta->guest.mode &&
		    !delta->base.mode && text_equal(delta->name, "MERGE_HEAD"))
			return delta;
	}
	return NULL;
}

enum {
	CONFLICT,
	MARKED,
	RISKY,
	UNFINISHED,
	REFUSED,
};

static void note_risks(struct obstacle *obstacles, struct review *review,
		       const struct apply_options *options)
{
	scoped_globs allowed = globs_of_options(&options->allowed);
	const struct delta *noted = NULL;

	for_each_delta(delta, review) {
		if (delta->fate != FATE_APPLY || !delta->risk || is_allowed(&allowed, delta))
			continue;

		const struct delta *operation = operation_of(delta);

		if (!operation)
			note_obstacle(&obstacles[RISKY], delta->label, delta->risk);
		else if (operation != noted)
			note_obstacle(
				&obstacles[UNFINISHED], operation->label,
				"Git is in the middle of a rebase, or the like, in the sandbox");
		noted = operation;
	}
}

/* One that goes with the guest's HEAD can be finished on the host as well. */
static void note_pending_merge(struct obstacle *unfinished, struct git_plan *git,
			       const struct apply_options *options)
{
	const struct delta *merge = options->pending_merge;

	if (merge && merge->fate == FATE_APPLY)
		text_list_add(&git->notes,
			      text_copy("Git is in the middle of a merge in the sandbox, which "
					"arrives unfinished; finish it with 'git commit'"));
	else if (merge && !options->force && unfinished->count == 0)
		note_obstacle(unfinished, merge->label,
			      "Git is in the middle of a merge in the sandbox");
}

static bool report_obstacles(struct review *review, struct git_plan *git,
			     struct apply_options *options)
{
	struct apply_report *report = options->json ? &options->report : NULL;
	struct obstacle obstacles[] = {
		[CONFLICT] = {"conflict", "conflict",
			      "--force overwrites the host's version and saves a copy; --exclude "
			      "GLOB keeps it",
			      0, report},
		[MARKED] = {"conflict", "unresolved",
			    "edit each in the sandbox until the markers are gone, and apply again",
			    0, report},
		[RISKY] = {"risky", "risky",
			   "look with 'cordon diff', then name each in --allow-risky GLOB or "
			   "--exclude GLOB",
			   0, report},
		[UNFINISHED] = {"risky", "unfinished",
				"finish or abort that in the sandbox; --exclude .git applies the "
				"files as they are",
				0, report},
		[REFUSED] = {"refused", "cannot be applied", "--exclude GLOB applies the rest", 0,
			     report},
	};
	size_t total = 0;

	for_each_delta(delta, review) {
		note_obstacle(&obstacles[REFUSED], delta->label, delta->misfit);
		if (delta->fate != FATE_APPLY)
			continue;
		delta->saves |= delta->conflict != NULL;
		if (!options->force && !delta_is_implied(delta))
			note_obstacle(&obstacles[delta->has_markers ? MARKED : CONFLICT],
				      delta->label, delta->conflict);
		note_obstacle(&obstacles[REFUSED], delta->label, delta->refusal);
	}
	note_risks(obstacles, review, options);
	note_pending_merge(&obstacles[UNFINISHED], git, options);
	note_risky_commits(&obstacles[RISKY], git, options);
	for (size_t i = 0; i < ARRAY_LENGTH(obstacles); i++) {
		const struct obstacle *obstacle = &obstacles[i];

		total += obstacle->count;
		if (obstacle->count > 0)
			say("nothing was applied: %zu path%s marked '%s'%s; %s", obstacle->count,
			    plural(obstacle->count), obstacle->word,
			    obstacle->count > MOST_OBSTACLES_LISTED ? " (the first 100 are listed)"
								    : "",
			    obstacle->remedy);
	}
	return total > 0;
}

struct result {
	struct tally applied;
	size_t ignored;	    /* stay in the sandbox */
	size_t bookkeeping; /* stay in the sandbox */
	size_t others;	    /* stay in the sandbox */
	size_t specials;
	size_t outside;
};

static struct result count_result(const struct review *review, const struct git_plan *git)
{
	/* A reftable may bring only HEAD. */
	const size_t updates = git->count > 0 ? git->count : git->tables.count > 0;
	struct result result = {
		.applied = {.git = updates, .total = updates},
		.specials = review->specials,
		.outside = outside_count(&review->outside),
	};

	for_each_delta(delta, review) {
		if (!delta_is_listed(delta))
			continue;
		result.others += delta->base_of_rest.mode != 0;
		if (delta->fate == FATE_APPLY)
			tally_add(&result.applied, delta,
				  listed_fold(delta) == FOLD_GIT ? FOLD_GIT : FOLD_NONE);
		else if (delta->fate == FATE_KEEP && delta->bookkeeping && !delta->excluded)
			result.bookkeeping++;
		else if (delta->fate == FATE_KEEP && delta->ignored && !delta->excluded)
			result.ignored++;
		else if (delta->fate == FATE_KEEP)
			result.others++;
	}
	return result;
}

static void list_applied(const struct review *review, const struct git_plan *git)
{
	for_each_delta(delta, review) {
		if (delta->fate == FATE_APPLY && delta_is_listed(delta) &&
		    listed_fold(delta) != FOLD_GIT) {
			scoped_free char *line = listed_status_line(delta);

			puts(line);
		}
	}
	fflush(stdout);
	for (size_t i = 0; i < git->count; i++)
		say("would set %s/%s to %s", git->updates[i].repository->label,
		    git->updates[i].name, git->updates[i].value);
}

static void report_outside(const struct review *review)
{
	scoped_list lines = {0};

	doubt_describe(review, &lines);
	outside_describe(review, &lines);
	for (size_t i = 0; i < lines.count; i++)
		say("%s", lines.items[i]);
}

static bool leaves_work(const struct result *result)
{
	return result->ignored + result->bookkeeping + result->others + result->outside > 0;
}

static void report(const struct review *review, const struct result *result,
		   const struct git_plan *git, bool dry_run)
{
	const struct sandbox *sandbox = review->sandbox;
	scoped_free char *counts = tally_describe(&result->applied);

	for (size_t i = 0; i < git->notes.count; i++)
		say("%s", git->notes.items[i]);
	if (git->branch.name) {
		damage_say(sandbox, &review->damage);
		say("%s the branch %s from sandbox %s, which keeps its changes",
		    dry_run ? "would make" : "made", git->branch.name + strlen("refs/heads/"),
		    sandbox->name);
		return;
	}
	if (result->applied.total == 0 && damage_exists(&review->damage))
		say("no change of sandbox %s was applied", sandbox->name);
	else if (result->applied.total == 0)
		say("sandbox %s has nothing to apply", sandbox->name);
	else
		say("%s sandbox %s: %s", dry_run ? "would apply" : "applied", sandbox->name,
		    counts);
	if (result->specials > 0)
		say("left out: %zu FIFO%s or socket%s", result->specials, plural(result->specials),
		    plural(result->specials));
	if (result->ignored > 0)
		say("left out: %zu ignored file%s, which --include-ignored applies",
		    result->ignored, plural(result->ignored));
	if (result->bookkeeping > 0)
		say("left out: %zu file%s of an agent's own bookkeeping; see 'cordon diff %s "
		    "--include-ignored'",
		    result->bookkeeping, plural(result->bookkeeping), sandbox->name);
	if (result->others > 0)
		say("left out: %zu other change%s; see 'cordon diff %s'", result->others,
		    plural(result->others), sandbox->name);
	report_outside(review);
	if (!dry_run && leaves_work(result))
		say("the sandbox keeps what was left out, until 'cordon discard %s'",
		    sandbox->name);
}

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

	return sandbox->info.named || sandbox->running ? -EPERM : sandbox_remove(sandbox);
}

static int write_project(struct review *review, const struct git_plan *git,
			 const struct result *result, struct apply_options *options)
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
	const struct result result = count_result(review, git);
	const bool keeps_sandbox = sandbox->info.named || sandbox->running ||
				   leaves_work(&result) || damage_exists(&review->damage);
	const bool writes = settles_anything(review, git);
	int err = writes ? write_project(review, git, &result, options) : 0;

	if (err < 0)
		return err;
	options->report.left_out =
		result.ignored + result.bookkeeping + result.others + result.outside;
	if (dry_run && !options->json)
		list_applied(review, git);
	else if (!dry_run && writes && keeps_sandbox)
		layer_tidy(review->merged.layer); /* what this leaves, the next run removes */
	report(review, &result, git, dry_run);
	if (!dry_run && !keeps_sandbox && (err = monitor_ask(remove_sandbox, sandbox, NULL)) < 0)
		say("cannot remove sandbox %s: %s", sandbox->name, strerror(-err));
	return 0;
}

static int apply_unless_stopped(struct request *request, struct git_plan *git,
				struct apply_options *options)
{
	if (report_obstacles(&request->review, git, options)) {
		report_outside(&request->review);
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
	options->pending_merge = find_pending_merge(&request->review);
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
		apply_merge_advise(&request->review, &options->choice, options->merge);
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
	.description = "Makes the project equal to what a sandbox sees, at each PATH or "
		       "everywhere. The sandbox\n"
		       "keeps what is left out. On a conflict or a risky path, changes nothing and "
		       "exits with 1.\n"
		       "NAME may be left out if the current directory has one sandbox.",
	.settings = settings,
};
