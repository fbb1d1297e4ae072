#include "review/apply_merge.h"

#include "base/scoped.h"
#include "cli/say.h"
#include "review/advice.h"
#include "review/request.h"
#include "review/sync.h"

static bool has_conflict(const struct review *review)
{
	for_each_delta(delta, review) {
		if (delta->fate == FATE_APPLY && delta->conflict && !delta_is_implied(delta) &&
		    !delta->has_markers)
			return true;
	}
	return false;
}

/* A merge can settle a refusal too, as when it gives a renamed large file the host's new one. */
static bool has_lasting_obstacle(const struct review *review)
{
	for_each_delta(delta, review) {
		if (delta->fate == FATE_APPLY && (delta->refusal || delta->has_markers))
			return true;
	}
	return false;
}

static bool takes_git(const struct review *review)
{
	for_each_delta(delta, review) {
		if (delta->fate == FATE_APPLY && delta_is_gits(delta))
			return true;
	}
	return false;
}

/* Returns whether the histories cannot be merged, and the choice includes them. */
static int sync_and_select(struct sync *sync, const struct choice *choice)
{
	const int err = sync_layer(sync);

	if (err < 0)
		return err;
	select_deltas(sync->review, choice);
	return sync->git_obstacles.count > 0 && takes_git(sync->review);
}

int apply_merge(struct review *review, const struct choice *choice, bool insists,
		struct apply_report *report, struct text_list *merges)
{
	scoped_sync sync = {.review = review, .includes_ignored = choice->include_ignored};
	const int is_stuck = sync_and_select(&sync, choice);

	if (is_stuck < 0)
		return is_stuck;
	advice_say_each("", &sync.hindrances);
	if (is_stuck && !insists) {
		advice_say_each("conflict: ", &sync.git_obstacles);
		for (size_t i = 0; i < sync.git_obstacles.count; i++)
			apply_report_add_obstacle(report, "conflict", NULL,
						  sync.git_obstacles.items[i]);

		scoped_free char *advice = advice_after(&sync);

		say("nothing was applied%s", advice);
		return STATUS_STOPPED;
	}
	*merges = sync.merges;
	sync.merges = (struct text_list){0};
	if (insists || !has_conflict(review))
		advice_say_each("", &sync.notes);
	for_each_delta(delta, review) {
		delta->fate = FATE_KEEP;
		delta->excluded = false;
	}
	return 0;
}

void apply_merge_advise(struct review *review, const struct choice *choice, bool has_merged,
			bool has_other_obstacles)
{
	scoped_sync sync = {.review = review, .includes_ignored = choice->include_ignored};

	if (!has_conflict(review))
		return;

	const int is_stuck = sync_and_select(&sync, choice);

	if (is_stuck < 0)
		return;
	if (!has_merged && !is_stuck && !has_conflict(review)) {
		say(has_other_obstacles || has_lasting_obstacle(review)
			    ? "--merge would settle the conflicts, but the other paths above would "
			      "still stop the apply"
			    : "--merge would succeed: the two sides' changes do not overlap");
		return;
	}
	if (is_stuck && !has_merged)
		advice_say_each("conflict: ", &sync.git_obstacles);

	scoped_free char *advice = advice_after(&sync);

	say("--merge %s merge all of that%s", has_merged ? "cannot" : "would not", advice);
}
