#include "review/apply_obstacles.h"

#include <string.h>

#include "base/glob.h"
#include "cli/say.h"
#include "review/tally.h"

enum {
	MOST_OBSTACLES_LISTED = 100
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
static void note_risky_commits(struct obstacle *risky, struct obstacle *refused,
			       struct git_plan *git, const struct apply_options *options)
{
	scoped_globs allowed = globs_of_options(&options->allowed);

	git_plan_note_excluded(git, &options->choice.excludes);
	for (size_t i = 0; i < git->incoming.risk_count; i++) {
		const struct git_risk *risk = &git->incoming.risks[i];
		scoped_free char *reason =
			text_format("%s; %sonly --exclude .git leaves that out", risk->reason,
				    risk->is_gap ? "" : "a commit or the index changes it, and ");

		if (risk->reason == withheld_stand_in_refusal)
			note_obstacle(refused, risk->label, reason);
		else if (!globs_cover(&allowed, risk->label, risk->is_gap))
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

const struct delta *apply_find_pending_merge(const struct review *review)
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

bool apply_report_obstacles(struct review *review, struct git_plan *git,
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
		options->outlasts_merge |= delta->misfit != NULL;
		if (delta->fate != FATE_APPLY)
			continue;
		delta->saves |= delta->conflict != NULL;
		if (!options->force && !delta_is_implied(delta))
			note_obstacle(&obstacles[delta->has_markers ? MARKED : CONFLICT],
				      delta->label, delta->conflict);
		note_obstacle(&obstacles[REFUSED], delta->label, delta->refusal);
	}

	const size_t refused_files = obstacles[REFUSED].count;

	note_risks(obstacles, review, options);
	note_pending_merge(&obstacles[UNFINISHED], git, options);
	note_risky_commits(&obstacles[RISKY], &obstacles[REFUSED], git, options);
	options->outlasts_merge |= obstacles[RISKY].count > 0 || obstacles[UNFINISHED].count > 0 ||
				   obstacles[REFUSED].count > refused_files;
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
