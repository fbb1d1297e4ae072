#include "review/advice.h"

#include "base/scoped.h"
#include "cli/say.h"

enum {
	MOST_LISTED = 100
};

static bool has_file_conflict(const struct sync *sync)
{
	for_each_delta(delta, sync->review) {
		if (sync_concerns(sync, delta))
			return true;
	}
	return false;
}

static bool markers_would_help(const struct sync *stopped)
{
	scoped_sync trial = {.review = stopped->review,
			     .leaves_markers = true,
			     .includes_ignored = stopped->includes_ignored};

	return sync_layer(&trial) == 0 && trial.git_obstacles.count == 0 && trial.marked.count > 0;
}

char *advice_after(const struct sync *stopped)
{
	const char *name = stopped->review->sandbox->name;
	const bool is_gits = stopped->git_obstacles.count > 0;
	/* To revert a file leaves the commits that change it. */
	scoped_free char *other =
		!is_gits && has_file_conflict(stopped)
			? text_format("; 'cordon revert %s PATH' drops the sandbox's change", name)
			: text_copy("");

	if (!markers_would_help(stopped))
		return move_pointer(&other);
	if (is_gits)
		text_replace(&other, text_format("; 'cordon apply %s --branch BRANCH' takes its "
						 "commits as they are",
						 name));
	return text_format(
		"; 'cordon sync %s --markers' leaves overlapping edits in the sandbox to "
		"be resolved%s",
		name, other);
}

void advice_say_each(const char *prefix, const struct text_list *lines)
{
	for (size_t i = 0; i < lines->count && i < MOST_LISTED; i++)
		say("%s%s", prefix, lines->items[i]);
	if (lines->count > MOST_LISTED)
		say("%s%zu more", prefix, lines->count - MOST_LISTED);
}
