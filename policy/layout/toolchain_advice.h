/* Which value of --with shows a path of the host, or would. Each result is the caller's to free. */
#pragma once

#include "policy/layout/layout.h"

/* A preset that was not given and would show `path`; or NULL. */
char *toolchain_preset_for(const struct layout *layout, const char *path);

/* The option and value that would let guests run the hidden program at `path`. */
char *toolchain_option_for(const struct layout *layout, const char *path);

/* The value that was given and shows `path`, which has no links in it; or NULL. */
char *toolchain_given_for(const struct layout *layout, const char *path);
