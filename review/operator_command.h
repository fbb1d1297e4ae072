/* The operator's own commands, such as an editor, which the confined process cannot start itself.
 */
#pragma once

#include <stdio.h>

/* Before request_open(). `command` is for the shell, and is borrowed for good. */
void operator_command_offer(const char *command);

/*
 * Runs an offered command, which must be the same pointer, on these files or directories of the
 * workspace, and waits for it. `paths` are absolute, and a NULL ends them. Returns its exit status
 * as the shell would, or a negative errno.
 */
int operator_command_run(const char *command, char *const *paths);

/* The same for a command that reads what is written to the stream. It returns NULL on failure. */
void operator_pager_offer(const char *command);
FILE *operator_pager_start(void);
/* Closes the stream, and waits for the pager. */
void operator_pager_finish(FILE *stream);
