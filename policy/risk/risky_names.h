/*
 * The rules that both cordon-review and cordon-write apply, so that neither depends on the other's
 * verdict. Nothing here may use libgit2.
 */
#pragma once

#include "base/fd.h"

/*
 * By the names in an absolute path alone, or NULL. `top` is from risk_find_top(). Those above it do
 * not count, since an agent may keep whole working trees under its own directory.
 */
const char *risk_of_path(const char *top, const char *path, bool is_link, bool is_ignored);

/*
 * Whether a regular file under a risky name may change from `before`, which may be none, to `after`
 * all the same. `in_git_dir` is the end of `path` that lies in a git directory, or NULL.
 */
bool risk_change_is_harmless(const char *path, const char *in_git_dir, struct host_fd before,
			     struct host_fd after);

extern const char risk_in_git[];
