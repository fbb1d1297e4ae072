/* Whether the project's file system can hold what is to be applied. */
#pragma once

#include "review/review.h"

/*
 * Gives a refusal to each delta that it cannot hold, and adds to `notes` what arrives in a lesser
 * form. On the usual file systems of Linux this writes nothing.
 */
int fit_check(struct review *review, struct text_list *notes);

/* Whether this directory is known to take every name, link and mode that a guest can make. */
bool directory_takes_anything(struct walker *walker, const char *path);
