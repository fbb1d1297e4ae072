/* The shared libraries that a compiled program looks for in places of its own. */
#pragma once

#include "policy/toolchain/search.h"

/* Adds its dynamic linker, what it finds through its run path, and theirs. `program` has no links.
 */
void libraries_add(struct toolchain_search *search, const char *program);
