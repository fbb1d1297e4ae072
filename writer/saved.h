/* The host's versions that `apply`, `undo` and `export` set aside for good, in `saved/`. */
#pragma once

#include "base/walker.h"

/* The path of a directory for one command's files. It is made with the first of them. */
char *saved_directory(const char *state_path, const char *sandbox_name);

/*
 * Copies the file or link at `path` to `label` in `directory`. Returns 1, or 0 if there is no such
 * thing to copy.
 */
int saved_copy(const char *directory, const char *path, const char *label);
/* As that, but the file itself gets the further name, so that later writes to it arrive there. */
int saved_link(const char *directory, const char *path, const char *label);
/* Makes the files outlast a power cut. */
int saved_sync(const char *directory);
