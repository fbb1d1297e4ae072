/*
 * Finds out what a file system refuses or takes for one name, by trying it in a temporary
 * directory. Only the file system knows its rules for case, Unicode, characters and lengths.
 */
#pragma once

#include "review/merged.h"

/* Starts as REHEARSAL_NONE. */
struct rehearsal {
	char *path;
	struct cursor cursor;
};

#define REHEARSAL_NONE ((struct rehearsal){.cursor = CURSOR_NONE})
#define scoped_rehearsal __attribute__((cleanup(rehearsal_end))) struct rehearsal

/* Whether this directory is known to take every name, link and mode that a guest can make. */
bool directory_takes_anything(struct cursor *cursor, const char *path);

/* Returns false if nothing can be made in `directory`, which the real attempt will report. */
bool rehearsal_begin(struct rehearsal *rehearsal, const char *directory);
void rehearsal_end(struct rehearsal *rehearsal);

/*
 * Makes an empty stand-in for `file` at a relative path whose parents have been tried. `*refusal`
 * becomes the reason why the real one cannot be made, if there is one.
 */
int rehearsal_try(struct rehearsal *rehearsal, struct scene *scene, const char *label,
		  const struct seen *file, const char **refusal);

bool rehearsal_keeps_modes(struct rehearsal *rehearsal);
bool rehearsal_keeps_hard_links(struct rehearsal *rehearsal);

extern const char refusal_folded[];
