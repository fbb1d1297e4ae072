/* Asks about the hunks of one change on standard input and output, with the keys of `git add -p`.
 */
#pragma once

#include "review/offer.h"

/* Sets the answers of the hunks. Returns false if the operator wants no more questions. */
bool hunk_dialog(struct offer *offer, const char *workspace, struct output *output);
