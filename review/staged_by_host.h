/*
 * Guests share the operator's index, so that `git commit` and hooks such as pre-commit work on what
 * the operator has staged. An agent's own commit then takes that along, which nobody may have
 * meant.
 */
#pragma once

#include "review/git_plan.h"

/* Notes the paths that the guests' commits hold just as the host had staged them. */
void staged_by_host_note(struct merger *merger, const char *git_dir, const struct heads *heads);
