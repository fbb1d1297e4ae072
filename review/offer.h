/*
 * One listed change, as `apply --patch` offers it. Its content is read once, so what is shown, what
 * is chosen and what the fingerprint stands for are the same bytes, whatever a running guest does.
 */
#pragma once

#include "review/git_bytes.h"
#include "review/hunks.h"
#include "review/output.h"
#include "review/review.h"

struct offer_side {
	const char *label;
	mode_t mode;
	char *content; /* NULL if it has none, or that is not shown */
	uint64_t size;
};

struct offer {
	const struct delta *delta;
	struct offer_side before;
	struct offer_side after;
	struct full_id fingerprint; /* of both sides */
	git_patch *patch;
	struct hunks hunks;
	bool is_divisible; /* else it has a single hunk, which cannot be edited */
};

#define scoped_offer __attribute__((cleanup(offer_free))) struct offer

/* Reads the two sides, and takes the fingerprint. The caller frees `out` in any case. */
int offer_load(struct review *review, const struct delta *delta, struct offer *out);
int offer_find_hunks(struct review *review, struct offer *offer);
void offer_free(struct offer *offer);

void offer_print_header(const struct offer *offer, struct output *output);
void offer_print_hunk(const struct offer *offer, const struct hunk *hunk, struct output *output);

enum offer_share {
	SHARE_NONE,
	SHARE_PART,
	SHARE_ALL,
};

/* What the answers come to. For a part, it gives the file that they make. */
enum offer_share offer_result(const struct offer *offer, mode_t *mode, struct wire_writer *content);
