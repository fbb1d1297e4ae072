/*
 * The Git commands that are changing files. One such as `git merge` stashes the guest's edits, puts
 * the old files back and later relies on finding them there, so those must not follow the host yet.
 */
#pragma once

#include "vfs/tree/tree.h"

/* For any task that is about to change a name. */
void git_commands_note(pid_t tid);

bool git_commands_are_running(void);
