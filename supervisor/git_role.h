/* What a `git` command is up to, by its words. */
#pragma once

#include "vfs/api/guests.h"

/* `bytes` are its arguments from the first on, each ended by a NUL. */
enum vfs_git_role git_role_of_command(const char *bytes, size_t size);
