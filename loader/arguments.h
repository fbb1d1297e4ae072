/* What the supervisor wants to know of a program's arguments. A guest that lies confuses only
 * itself. */
#pragma once

#include "protocol/loader.h"

/* `words` are those that the program starts with, and a NULL. */
void arguments_take_notes(const char *const *words, struct loader_plan *plan);
