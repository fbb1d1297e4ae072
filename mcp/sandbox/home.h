/* What `~` means in a sandbox, which only its launcher knows. */
#pragma once

#include "base/problem.h"

/* Returns their $HOME for the caller to free, or NULL. */
char *home_of_guests(const char *sandbox, struct problem *problem);
