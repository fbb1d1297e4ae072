/* Conda environments, of which any directory can be part of a package. */
#pragma once

#include "policy/toolchain/search.h"

void conda_add(struct toolchain_search *search, const char *environment);

/* Adds the files in which the operator keeps variables. */
void conda_find_private(const char *environment, struct text_list *out);
/* What guests find in such a file. */
const char *conda_blank_text(const char *path);
