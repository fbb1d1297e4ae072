/*
 * Searches a whole tree, in threads of its own, for the secret names that may stand for other
 * files. No file system can tell which links lead to a file, so every directory has to be read.
 */
#pragma once

#include <stdint.h>

#include "base/text.h"
#include "protocol/candidates.h"

struct link_search;

/* It borrows `candidates` and `notes_place`, the directory for link_notes.h, which may be NULL. */
struct link_search *link_search_start(const char *top, const struct candidates *candidates,
				      const char *notes_place);
/* Stops the search. Does nothing if `*owner` is NULL. */
void link_search_free(struct link_search **owner);

/* Returns whether the search is over within that time. */
bool link_search_wait(struct link_search *search, int milliseconds);
/* Returns the paths of the names that it has found. */
const struct text_list *link_search_stop(struct link_search *search);
/* Of a stopped search, in milliseconds. */
uint64_t link_search_duration(const struct link_search *search);
