/*
 * Keeps damage from costing the host a file. A removal in a damaged sandbox may be half of a rename
 * or of a rewrite whose other half is lost, so it stays in the sandbox until the operator names it.
 */
#pragma once

#include "review/review.h"

/* Sets `is_doubtful`, after the paths have been classified. */
void doubt_classify(struct review *review);

/* Adds lines that name the damage, and the changes that it holds back. */
void doubt_describe(const struct review *review, struct text_list *lines);
