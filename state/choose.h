/* Which sandbox a command means when it names none. */
#pragma once

#include "state/sandbox.h"

#define DISCARD_IGNORED_COMMAND "cordon discard --only-ignored"

/*
 * The sandboxes whose target holds the current directory. Of nested targets, the innermost counts.
 * In a CI job, those of other jobs are left out.
 */
void choose_list_here(const struct state *state, struct text_list *names);

/* The CI job's, or else the only one of those. The caller frees `*name`. */
int choose_only(const struct state *state, char **name, struct problem *problem);

/* The same, but it passes over those that hold only ignored files, and says so. */
int choose_with_work(const struct state *state, char **name, struct problem *problem);

/* Whether it has a name or a checkpoint, and so stays however few changes it has. */
bool choose_is_wanted(const struct sandbox *sandbox);

/*
 * Whether an apply would take nothing from it, and all that would stay is ignored files or an
 * agent's bookkeeping. It runs the review helper. The sandbox's info has been read.
 */
bool choose_holds_only_ignored(const struct sandbox *sandbox);
