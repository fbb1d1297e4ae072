#include "launcher/run/results.h"

#include <string.h>
#include <sys/param.h>

#include "base/deadline.h"
#include "base/scoped.h"
#include "cli/say.h"
#include "layer/frozen_place.h"
#include "state/checkpoint.h"
#include "state/freezing.h"
#include "state/frozen_store.h"
#include "state/home.h"
#include "state/last_count.h"
#include "state/reserve.h"
#include "state/review_client.h"
#include "state/zones.h"

static int export_all(const struct policy *policy, const struct sandbox *sandbox,
		      struct problem *problem)
{
	int first_error = 0;

	for (size_t i = 0; i < policy->exports.count; i++) {
		int err = review_export(sandbox, policy->exports.items[i]);

		if (err < 0)
			first_error =
				problem_set(problem, err,
					    "--export '%s' failed, so the sandbox is kept; try "
					    "again with 'cordon export %s GLOB DIR'",
					    policy->exports.items[i], sandbox->name);
	}
	return first_error;
}

static void save_home(const struct policy *policy, struct setup *setup, struct problem *problem)
{
	scoped_list beside = {0};

	if (!policy->quiet)
		zones_list_beside_in_home(&setup->sandbox, &beside);
	if (home_save(&setup->resolved.state, &setup->sandbox, problem) < 0 || beside.count == 0)
		return;

	scoped_free char *home = home_path(&setup->resolved.state, policy->home);

	say("what was written beside the target is saved in home %s, where apply and export do not "
	    "look; see '%s/%s'%s",
	    policy->home, home, beside.items[0], beside.count > 1 ? " and its neighbours" : "");
}

/* Returns false if something that was to outlive the sandbox is still only in it. */
static bool take_results(const struct policy *policy, struct setup *setup, struct outcome *outcome)
{
	struct problem problem = {0};

	if (policy_keeps_journal(policy))
		reserve_make_room(&setup->resolved.state);
	save_home(policy, setup, &problem);
	if (outcome->started)
		export_all(policy, &setup->sandbox, &problem);
	if (!problem.text[0])
		return true;
	/* A stop is how a detached sandbox ends when all is well. */
	if (outcome_exit_status(outcome) != 0 &&
	    !(policy->detach && outcome->cause == CAUSE_STOPPED)) {
		say("%s", problem.text);
	} else {
		outcome->cause = CAUSE_FAILED;
		outcome->problem = problem;
	}
	return false;
}

/* The guests decide how much there is to compare. A grace lets even a run that was cut off count.
 */
static struct helper_bounds what_is_left(const struct outcome *outcome)
{
	const uint64_t least_memory = 256 << 20;
	const struct limits *limits = &outcome->limits;
	const uint64_t cpu_time = limits->cpu_time - MIN(limits->cpu_time, outcome->usage.cpu_time);

	return (struct helper_bounds){
		.deadline = outcome->deadline ? MAX(outcome->deadline, clock_now()) + GRACE_MS : 0,
		.cpu_seconds = limits->cpu_time ? (cpu_time + GRACE_MS) / 1000 : 0,
		.memory = limits->memory ? MAX(limits->memory, least_memory) : 0};
}

static bool recall_count(const struct sandbox *sandbox, struct outcome *outcome)
{
	json_auto_t *summary = last_count_recall(sandbox, &outcome->uncounted_changes);

	outcome->is_count_recalled = summary && !freezing_is_due(sandbox);
	if (outcome->is_count_recalled)
		outcome->changes = json_incref(summary);
	return outcome->is_count_recalled;
}

/*
 * The supervisor knows only that a file was opened for writing; and if it was lost, nothing. Where
 * no count can be had, the work may be worth having.
 */
static bool count_changes(const struct policy *policy, const struct sandbox *sandbox,
			  struct outcome *outcome)
{
	bool in_target =
		outcome->target && (outcome->finished ? outcome->target_changed : outcome->started);

	if (!policy->report && !policy->ci && recall_count(sandbox, outcome))
		return true;
	if (!in_target && !(outcome->started && (zones_suggest_work(sandbox) ||
						 frozen_below(sandbox->directory).slots > 0)))
		return false;
	outcome->changes = review_settle(sandbox, what_is_left(outcome));
	if (!outcome->changes) {
		outcome->target_changed = in_target;
		return true;
	}
	outcome->target_changed = summary_count(outcome->changes, "total") > 0;
	return outcome->target_changed || summary_count_outside(outcome->changes) > 0;
}

void results_collect(const struct policy *policy, struct setup *setup, struct outcome *outcome)
{
	struct sandbox *sandbox = &setup->sandbox;
	bool taken = take_results(policy, setup, outcome);
	bool keep = !taken;

	frozen_release(&setup->frozen);
	/* The supervisor knows only the part of a frozen layer that guests have asked for. */
	if (outcome->started && policy_keeps_journal(policy) &&
	    frozen_below(sandbox->directory).changes_target)
		outcome->target_changed = true;
	if (!policy->remove || !taken)
		keep |= count_changes(policy, sandbox, outcome);
	if (!policy->remove && policy->name)
		keep |= !sandbox_is_unused(sandbox);
	if (!policy->remove)
		keep |= checkpoints_count(sandbox) > 0;
	if (keep)
		freeze_after_run(&setup->resolved.state, sandbox);
	if (keep && !outcome->is_count_recalled)
		last_count_save(sandbox, outcome->changes);

	int err = keep ? sandbox_keep(sandbox) : sandbox_remove(sandbox);

	if (err < 0) {
		say("cannot %s '%s': %s", keep ? "keep" : "remove", sandbox->path, strerror(-err));
	} else if (keep) {
		outcome->kept_name = text_copy(sandbox->name);
		outcome->kept_path = text_copy(sandbox->path);
	}
}

static char *describe_changes(const struct outcome *outcome)
{
	if (!outcome->changes)
		return text_copy("changes");

	scoped_free char *counts = summary_describe(outcome->changes);

	if (!outcome->is_count_recalled)
		return move_pointer(&counts);
	if (outcome->uncounted_changes == 0)
		return text_format("%s when last counted", counts);
	return text_format("%s when last counted, and about %zu changed since", counts,
			   outcome->uncounted_changes);
}

void results_say(const struct setup *setup, const struct outcome *outcome)
{
	const char *name = outcome->kept_name;

	if (!name)
		return;
	if (!outcome->target_changed && summary_count_outside(outcome->changes) == 0) {
		if (!setup->sandbox.info.named && checkpoints_count(&setup->sandbox) > 0)
			say("no changes, but sandbox %s is kept for its checkpoints; see 'cordon "
			    "checkpoint %s --list'",
			    name, name);
		return;
	}

	scoped_free char *counts = describe_changes(outcome);
	scoped_free char *warning =
		setup->resolved.state.is_fallback
			? text_format(" (in %s, a temporary place; set CORDON_STATE_DIR for a "
				      "lasting one)",
				      outcome->kept_path)
			: text_copy("");

	say("%s, kept in sandbox %s%s; review with 'cordon diff %s'", counts, outcome->kept_name,
	    warning, outcome->kept_name);
	summary_say_outside(outcome->changes, &setup->sandbox);
}
