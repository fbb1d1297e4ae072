/* Ordinary paths that are risky because something of the host's points at them. All are absolute.
 */
#pragma once

#include "review/checkout.h"

/* Adds core.hooksPath, where links among the hooks lead, and the included configuration files. */
void checkout_list_hooks(const struct checkout *checkout, struct text_list *paths);
/* Adds where the links with a risky name in this directory lead. */
void hooks_add_risky_links(const char *directory, struct text_list *paths);

/* A link also counts if it is on the way to one. */
bool hooks_include(const struct text_list *paths, const char *path, bool is_link);
