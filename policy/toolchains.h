/* The values of --with, as written. policy/toolchain/ finds what they stand for. */
#pragma once

#include "base/problem.h"
#include "base/text.h"

/* `given` holds the values of --with, each of which may be a list with commas. */
void toolchains_split(const struct text_list *given, struct text_list *names);
int toolchains_check(const struct text_list *given, struct problem *problem);
bool toolchains_include(const struct text_list *given, const char *name);
