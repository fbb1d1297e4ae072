#include "policy/withhold/link_survey.h"

#include <sys/param.h>

#include "base/deadline.h"
#include "base/stat.h"

enum {
	/* A tree of --allow-read can be a whole disk, or lie across a network. */
	PATIENCE_MS = 1000,
	LEAST_REST_MS = 1000,
	REST_FACTOR = 100, /* so that searching takes at most a hundredth of the time */
};

static void search_next_tree(struct link_survey *survey, const struct candidates *candidates)
{
	while (survey->other_trees && survey->others_begun < survey->other_trees->count) {
		const char *tree = survey->other_trees->items[survey->others_begun++];

		if (text_list_has(&survey->too_large, tree))
			continue;
		survey->patience_ends = clock_now() + PATIENCE_MS;
		survey->search = link_search_start(tree, candidates, survey->notes_place);
		return;
	}
	survey->state = SURVEY_DONE;
	survey->expires = clock_now() + MAX(LEAST_REST_MS, REST_FACTOR * survey->spent);
}

void link_survey_begin(struct link_survey *survey, const char *project,
		       const struct candidates *candidates)
{
	survey->state = SURVEY_UNDER_WAY;
	survey->others_begun = survey->spent = 0;
	clock_gettime(CLOCK_REALTIME_COARSE, &survey->began);
	if (project)
		survey->search = link_search_start(project, candidates, survey->notes_place);
	else
		search_next_tree(survey, candidates);
}

void link_survey_advance(struct link_survey *survey, const struct candidates *candidates,
			 int milliseconds, struct text_list *names)
{
	while (survey->state == SURVEY_UNDER_WAY) {
		if (!link_search_wait(survey->search, milliseconds)) {
			if (survey->others_begun == 0 || clock_now() < survey->patience_ends)
				return;
			text_list_add(
				&survey->too_large,
				text_copy(survey->other_trees->items[survey->others_begun - 1]));
		}

		const struct text_list *found = link_search_stop(survey->search);

		for (size_t i = 0; i < found->count; i++)
			text_list_add(names, text_copy(found->items[i]));
		survey->spent += link_search_duration(survey->search);
		link_search_free(&survey->search);
		search_next_tree(survey, candidates);
	}
}

void link_survey_expire(struct link_survey *survey)
{
	link_search_free(&survey->search);
	survey->state = SURVEY_DUE;
}

/* A time in the future, from a file server's clock, would have every read start a search. */
void link_survey_check(struct link_survey *survey, struct timespec changed)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	if ((survey->state == SURVEY_DONE && clock_now() >= survey->expires) ||
	    (!later_time(survey->began, changed) && !later_time(changed, now)))
		link_survey_expire(survey);
}

void link_survey_free(struct link_survey *survey)
{
	link_search_free(&survey->search);
	text_list_free(&survey->too_large);
}
