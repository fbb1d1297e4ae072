/* What the operator can do about conflicts. Only a command that would change something is named. */
#pragma once

#include "review/sync.h"

/*
 * For a sync, without markers, that has left conflicts. This tries one with markers in memory, so
 * the review is then good only for closing. The text is empty, or starts with "; ". The caller
 * frees it.
 */
char *advice_after(const struct sync *stopped);

/* Says each of the first hundred lines after `prefix`, and counts the rest. */
void advice_say_each(const char *prefix, const struct text_list *lines);
