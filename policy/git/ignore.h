/*
 * Gives the guest's Git the operator's own ignore rules, or `git add -A` would commit what they
 * keep private. The rules appear at ~/.config/git/ignore, where every Git looks by default. Finding
 * them may take libgit2, so the view has an empty file there, and its content comes as a verdict.
 */
#pragma once

#include "policy/git/client.h"
#include "policy/layout/layout.h"

/* Adds that file, if the operator may have such rules. */
void git_ignore_show(struct layout *layout);

/* Whether `path` is that file. If so, appends the rules to `out`. */
bool git_ignore_read(const struct layout *layout, struct git_client *client, const char *path,
		     struct wire_writer *out);
