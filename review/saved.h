/* Copies of what `apply` and `export` overwrite, in the state directory. */
#pragma once

#include "review/walker.h"

/* The path of a directory for one command's copies. It is made with the first of them. */
char *saved_directory(const char *state_path, const char *sandbox_name);

/*
 * Copies the file or link at `path` to `label` in `directory`. Returns 1, or 0 if
 * there is no such thing to copy.
 */
int saved_add(const char *directory, const char *path, const char *label);
/* Makes the copies outlast a power cut. */
int saved_sync(const char *directory);

/* Eight hexadecimal digits that nobody can foresee. The caller frees them. */
char *random_word(void);
