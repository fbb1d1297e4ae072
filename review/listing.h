/* The forms in which `diff` shows a list. */
#pragma once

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
	/* With the new directories that only hold changes, since their modes may be of note. */
	const struct delta **shown;
	size_t count;
	struct folded folded[MOST_FOLDED_PLACES + 2];
	size_t folded_count;
	struct tally tally;
	bool all_text;
};

#define scoped_listing __attribute__((cleanup(listing_free))) struct listing

struct listing listing_make(struct review *review, const struct choice *choice, bool unfold_all);
void listing_free(struct listing *listing);

int listing_print_patch(const struct listing *listing, struct output *output);
int listing_print_stat(const struct listing *listing, struct output *output);
/* What is not a line of the list goes to standard error. */
void listing_print_names(const struct listing *listing, struct output *output);
void listing_print_json(const struct listing *listing);
