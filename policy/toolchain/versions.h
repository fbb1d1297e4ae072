/* What tells a version manager which version to run, outside the target. */
#pragma once

#include "policy/toolchain/search.h"

/* The variables, and copies of the files in the home and above the target. */
void versions_add(struct toolchain_search *search);

/* Copies of mise's settings, with only the tables that choose versions. */
void versions_add_mise(struct toolchain_search *search);
