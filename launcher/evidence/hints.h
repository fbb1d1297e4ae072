/*
 * Lines that say what the host has and the sandbox lacks. They look at the host only to word a
 * message, and never change what is shown.
 */
#pragma once

#include "launcher/evidence/outcome.h"
#include "policy/layout/layout.h"

/* What the command was looked up with. */
struct command_lookup {
	const struct layout *layout;
	const char *command;
	const char *path;  /* the command's PATH */
	const char *usual; /* the program of --command, or NULL */
};

/* Each returns a line for the caller to free. Those named hint_ return NULL if they have none. */

/* The command or its interpreter will be found, but not where the operator's shell would find it.
 */
char *hint_shadowed(const struct command_lookup *lookup);

/* The command is a `#!/usr/bin/env NAME` script, and NAME is hidden. */
char *hint_env_interpreter(const struct command_lookup *lookup);

/* The target is part of a git repository whose root is hidden. */
char *hint_repository(const struct layout *layout);

/* The target's `.git` leads to a repository, or borrows objects, that only an option can show. */
char *hint_git_options(const struct layout *layout);

/* Why the command could not be started. */
char *describe_not_started(const struct command_lookup *lookup, const struct outcome *outcome);

/* For a command that has failed in a target that its user may not write to. */
char *hint_foreign_target(const struct layout *layout);
