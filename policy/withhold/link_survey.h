/*
 * Which trees are searched for links, and when again. The host can make a link at any time, and a
 * search takes too long to make one for each read.
 */
#pragma once

#include <time.h>

#include "policy/withhold/link_search.h"

/* Starts zeroed, but for the first two fields, which are borrowed and may be NULL. */
struct link_survey {
	const char *notes_place;	     /* see link_notes.h */
	const struct text_list *other_trees; /* than the project */

	enum {
		SURVEY_DUE,
		SURVEY_UNDER_WAY,
		SURVEY_DONE,
	} state;
	struct timespec began;	    /* by the clock of files */
	struct link_search *search; /* of one tree */
	size_t others_begun;
	uint64_t patience_ends;	    /* with the search of another tree */
	struct text_list too_large; /* the other trees that are not searched again */
	uint64_t spent;		    /* milliseconds */
	uint64_t expires;
};

/* `project` may be NULL. */
void link_survey_begin(struct link_survey *survey, const char *project,
		       const struct candidates *candidates);

/* Waits that long for a tree, and appends the paths of the secret names in those that are done. */
void link_survey_advance(struct link_survey *survey, const struct candidates *candidates,
			 int milliseconds, struct text_list *names);

/* Makes a survey due. */
void link_survey_expire(struct link_survey *survey);
/* The same if the last is old, or began before the file or directory with this ctime was changed.
 */
void link_survey_check(struct link_survey *survey, struct timespec changed);

void link_survey_free(struct link_survey *survey);
