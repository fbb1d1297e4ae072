/*
 * Finds out what a file system refuses or takes for one name, by trying it in a temporary
 * directory. Only the file system knows its rules for case, Unicode, characters and lengths.
 */
#pragma once

#include "review/merged.h"

/* Starts as NAME_PROBE_NONE. */
struct name_probe {
	char *path;
	struct walker walker;
};

#define NAME_PROBE_NONE ((struct name_probe){.walker = WALKER_NONE})
#define scoped_name_probe __attribute__((cleanup(name_probe_end))) struct name_probe

/* Whether this directory is known to take every name, link and mode that a guest can make. */
bool directory_takes_anything(struct walker *walker, const char *path);

/* Returns false if nothing can be made in `directory`, which the real attempt will report. */
bool name_probe_begin(struct name_probe *probe, const char *directory);
void name_probe_end(struct name_probe *probe);

/*
 * Makes an empty stand-in for `file` at a relative path whose parents have been tried. `*refusal`
 * becomes the reason why the real one cannot be made, if there is one.
 */
int name_probe_try(struct name_probe *probe, struct merged_tree *merged, const char *label,
		   const struct merged_file *file, const char **refusal);

bool name_probe_keeps_modes(struct name_probe *probe);
bool name_probe_keeps_hard_links(struct name_probe *probe);

extern const char refusal_folded[];
