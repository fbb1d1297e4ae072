/* The names of sandboxes and homes. Each is safe as a file name, a shell word and a git ref. */
#pragma once

#include <stdbool.h>

#define NAME_RULE "up to 64 letters, digits, '-', '_' and single dots inside, not ending in .lock"

bool name_is_valid(const char *name);
