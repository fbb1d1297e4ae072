/* The guest's index after a sync: the new commit, with what each side has staged on top of its own.
 */
#pragma once

#include "review/git_sides.h"

/*
 * `joined` lists the new commit, perhaps with conflicts. Where both sides have staged changes that
 * overlap, the result has a conflict too. `*is_hosts` tells whether it lists what the host's does.
 */
int sync_index(const struct git_sides *sides, const char *git_dir, const struct heads *heads,
	       git_index *joined, git_index **out, bool *is_hosts);
