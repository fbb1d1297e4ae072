#include "review/apply_summary.h"

#include <stdio.h>
#include <string.h>

#include "base/escape.h"
#include "base/glob.h"
#include "cli/say.h"
#include "review/doubt.h"
#include "review/listing.h"

enum {
	MOST_REFUSALS_LISTED = 10
};

static bool stays_as_ignored(const struct delta *delta)
{
	return delta->fate == FATE_KEEP && delta->ignored && !delta->bookkeeping &&
	       !delta->excluded;
}

struct apply_summary apply_summary_count(const struct review *review, const struct git_plan *git)
{
	/* A reftable may bring only HEAD. */
	const size_t updates = git->count > 0 ? git->count : git->tables.count > 0;
	struct apply_summary result = {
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
		else if (stays_as_ignored(delta))
			result.ignored++;
		else if (delta->fate == FATE_KEEP)
			result.others++;
	}
	return result;
}

void apply_summary_list(const struct review *review, const struct git_plan *git)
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

void apply_summary_say_outside(const struct review *review)
{
	scoped_list lines = {0};

	doubt_describe(review, &lines);
	outside_describe(review, &lines);
	for (size_t i = 0; i < lines.count; i++)
		say("%s", lines.items[i]);
}

bool apply_summary_leaves_work(const struct apply_summary *result)
{
	return result->ignored + result->bookkeeping + result->others + result->outside > 0;
}

/* A file that no option applies would stop --include-ignored, so the advice excludes it. */
static void say_ignored(const struct review *review, size_t count)
{
	scoped_free char *options = text_copy("--include-ignored");
	size_t refused = 0;

	for_each_delta(delta, review) {
		if (!delta_is_listed(delta) || !stays_as_ignored(delta) || !delta->refusal ||
		    refused++ >= MOST_REFUSALS_LISTED)
			continue;

		scoped_free char *quoted = glob_quote(delta->label);
		scoped_free char *anchored = text_format("/%s", quoted);
		scoped_free char *word = escape_shell_word(anchored);

		say("left out: %s, which cannot be applied: %s", delta->label, delta->refusal);
		text_replace(&options, text_format("%s --exclude %s", options, word));
	}
	if (refused > MOST_REFUSALS_LISTED)
		say("left out: %zu more that cannot be applied, and need --exclude too",
		    refused - MOST_REFUSALS_LISTED);
	if (count > refused)
		say("left out: %zu ignored file%s, which %s applies", count - refused,
		    plural(count - refused), options);
}

void apply_summary_say(const struct review *review, const struct apply_summary *result,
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
	say_ignored(review, result->ignored);
	if (result->bookkeeping > 0)
		say("left out: %zu file%s of an agent's own bookkeeping; see 'cordon diff %s "
		    "--include-ignored'",
		    result->bookkeeping, plural(result->bookkeeping), sandbox->name);
	if (result->others > 0)
		say("left out: %zu other change%s; see 'cordon diff %s'", result->others,
		    plural(result->others), sandbox->name);
	apply_summary_say_outside(review);
	if (!dry_run && apply_summary_leaves_work(result))
		say("the sandbox keeps what was left out, until 'cordon discard %s'",
		    sandbox->name);
}
