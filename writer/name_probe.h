/*
 * Finds out what a file system refuses or takes for one name, by trying it in a temporary
 * directory. Only the file system knows its rules for case, Unicode, characters and lengths.
 */
#pragma once

#include "base/walker.h"
#include "protocol/writing.h"

/* Starts as NAME_PROBE_NONE. */
struct name_probe {
	char *path;
	struct walker walker;
};

#define NAME_PROBE_NONE ((struct name_probe){.walker = WALKER_NONE})

/* Returns false if nothing can be made in `directory`, which the real attempt will report. */
bool name_probe_begin(struct name_probe *probe, const char *directory);
void name_probe_end(struct name_probe *probe);

/*
 * Makes an empty stand-in for `file` at a relative path whose parents have been tried. Returns an
 * `enum misfit`, or a negative errno.
 */
int name_probe_try(struct name_probe *probe, const char *label, const struct source *file);

bool name_probe_keeps_modes(struct name_probe *probe);
bool name_probe_keeps_hard_links(struct name_probe *probe);
