/* A git working tree of the host. Only files that the host has are read, never the guest's. */
#pragma once

#include <git2.h>

#include "base/path.h"

struct checkout {
	char *top;
	char *git_dir;
	char *common_dir;
	struct index_file *index; /* NULL until it is needed, and if it cannot be read */
	bool index_tried;
};

/* Starts libgit2, once. It takes a few milliseconds, so it waits until it is needed. */
void git_library_start(void);

/* The git directory that a linked worktree's belongs to, or else itself. The caller frees it. */
char *checkout_common_dir(const char *git_dir);
/* NULL unless `directory` is the top of a working tree. */
struct checkout *checkout_open(const char *directory);
/* The top of the working tree that holds `directory`, which the caller frees, or NULL. */
char *checkout_find_top(const char *directory);
void checkout_close(struct checkout *checkout);

/* The caller frees it. May be NULL. */
git_config *checkout_config(const struct checkout *checkout);
/* A path from the configuration, made absolute, or NULL. The caller frees it. */
char *checkout_setting(const struct checkout *checkout, const char *key);
/* The working tree that a submodule's git directory names, or NULL. The caller frees it. */
char *checkout_configured_top(const char *git_dir);

/* `path` is absolute. If the index cannot be read, everything counts as tracked, as does all
 * in a directory that a sparse index leaves out. */
bool checkout_tracks(struct checkout *checkout, const char *path);

/* Where `path` leads from `directory`, with links resolved. The caller frees it. */
char *resolve_from(const char *directory, const char *path);
