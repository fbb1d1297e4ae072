/* Follows a program of the host to all that it needs in order to start. */
#pragma once

#include "policy/toolchain/search.h"

/* What the host's shell would run for a name, or for a path that starts with / or ~/; or NULL. */
char *program_locate(const struct toolchain_host *host, const char *name);

/* Adds the absolute directories of PATH, as written. */
void program_directories(const struct toolchain_host *host, struct text_list *out);

/*
 * A program `is_named` if the operator asked for it, and did not just have it in PATH. It and all
 * that it starts are then listed as needed.
 */
void program_add(struct toolchain_search *search, const char *path, bool is_named);
