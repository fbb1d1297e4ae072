/* The commands that the `cordon` program carries out itself. Each has a file of its name here. */
#pragma once

#include "cli/command.h"

extern const struct command run_command;
extern const struct command exec_command;
extern const struct command stop_command;
extern const struct command logs_command;
extern const struct command allow_command;
extern const struct command watch_command;
extern const struct command trace_command;
extern const struct command mcp_command;
extern const struct command session_command;
extern const struct command read_command;  /* in files.c */
extern const struct command write_command; /* likewise */
extern const struct command ls_command;
extern const struct command fork_command;
extern const struct command checkpoint_command;
extern const struct command rollback_command; /* in checkpoint.c */
extern const struct command discard_command;
extern const struct command retarget_command;
extern const struct command syscalls_command;
extern const struct command doctor_command;
