/* The places that a toolchain uses and that none of its programs leads to, such as its caches. */
#pragma once

#include "policy/toolchain/search.h"

void places_add_of_preset(struct toolchain_search *search, const char *preset);
/* Those that the program with this name cannot run without, as rustup needs its toolchains. */
void places_add_of_program(struct toolchain_search *search, const char *name);
