/* The forms in which `diff` shows a list. */
#pragma once

#include <jansson.h>

#include "review/git_plan.h"
#include "review/output.h"
#include "review/tally.h"

/* Changes that are counted and not shown, under one directory. */
struct folded {
	enum fold kind;
	const struct delta *place; /* NULL: wherever else */
	size_t count;
};

enum {
	MOST_FOLDED_PLACES = 20
};

struct listing {
	struct review *review;
	const struct git_plan *git;
	/* With the new directories that only hold changes, since their modes may be of note. */
	const struct delta **shown;
	size_t count;
	struct folded folded[MOST_FOLDED_PLACES + 3];
	size_t folded_count;
	struct tally tally;
	bool all_text;
};

#define scoped_listing __attribute__((cleanup(listing_free))) struct listing

/* `git` is a preview, and is borrowed. */
struct listing listing_make(struct review *review, const struct choice *choice,
			    const struct git_plan *git, bool unfold_all);
void listing_free(struct listing *listing);
/* The counts of a listing with no options. */
struct tally listing_tally(struct review *review);

int listing_print_patch(const struct listing *listing, struct output *output);
int listing_print_stat(const struct listing *listing, struct output *output);
/* What is not a line of the list goes to standard error. */
void listing_print_names(const struct listing *listing, struct output *output);
/* Only that rest: risks, conflicts and what is folded. Without `output`, on standard error. */
void listing_print_remarks(const struct listing *listing, struct output *output);
void listing_print_json(const struct listing *listing);

/* The rest is shared by the files that make the listings. */

/* Without `output`, it goes to standard error. Takes ownership of `text`. */
void listing_remark(struct output *output, enum tint tint, char *text);

/* Counts the paths that only commits or the index change. */
void listing_add_git(struct listing *listing, const struct git_plan *git);
bool listing_has_source(const struct git_source *source);
int listing_print_git_patch(const struct listing *listing, struct output *output);
void listing_print_git_names(const struct listing *listing, struct output *output);
/* For the listings that have no patch: where each change lies, and its risk. */
void listing_remark_on_sources(const struct listing *listing, struct output *output);
/* What cannot be shown or applied, and what becomes of the refs that do not simply move. */
void listing_remark_on_git(const struct listing *listing, struct output *output);
/* The caller frees it. */
char *listing_git_stat_name(const struct git_source *source, const struct git_change *change);

/* One of the `changes` of `diff --json`. */
json_t *json_of_delta(const struct delta *delta);
