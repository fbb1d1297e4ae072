/*
 * A change to a file is a change under all its names, but the journal has only those that a guest
 * used. Nothing leads from a file to its names, so the project is searched for the others. That
 * happens only if a guest has changed a file that has any.
 */
#pragma once

#include "review/review.h"

/* Adds those names to the layer in memory. */
void hard_links_complete(struct review *review);
