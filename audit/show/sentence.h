/* An event in a few words, such as "created /tmp/x". */
#pragma once

#include <jansson.h>

/* It is fit to be shown, and the caller frees it. NULL for an event that a timeline does without.
 */
char *sentence_of(const json_t *fields);

/* How the run of an `exit` has ended, such as "status 0 after 1.5 s". */
char *sentence_of_ending(const json_t *fields);
