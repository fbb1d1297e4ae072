/* Joins the guest's commits with the host's, as `git pull` would. New objects are written. */
#pragma once

#include "review/git_sides.h"

enum join_outcome {
	JOIN_DONE,
	JOIN_OVERLAPS, /* `index` has the conflicts of a merge of the host's commit into the guest's
			*/
	JOIN_FAILED,
};

/* Starts zeroed. */
struct join {
	char *id;	  /* the commit that HEAD is to have; NULL on an unborn branch */
	git_index *index; /* what that commit holds */
	const char *how;  /* for the operator, if a commit was made; or why none can be */
	bool is_merge;	  /* `id` is a new merge commit */
};

#define scoped_join __attribute__((cleanup(join_free))) struct join

/* For heads of which both have moved. */
enum join_outcome commits_join(struct objects *objects, const struct heads *heads,
			       struct join *out);

void join_free(struct join *join);
