/*
 * A link named `.env` makes a secret of whatever it leads to, which is then an alias of that name.
 * So before the first name in a directory is served, the launcher is told if it holds a candidate.
 */
#pragma once

#include "vfs/tree/tree.h"

/* Has the directory's aliases noted, unless they are. `recheck` asks the host whether it changed.
 */
void aliases_scan(struct node *directory, bool recheck);

/* As lookup_name(), for a guest, with the directory's aliases known. */
int lookup_child(struct node *parent, const char *name, struct entry **entry, struct node **node);
/* Only fills the caches, and passes over a name that may be a secret's. Returns the file. */
struct node *lookup_ahead(struct node *parent, const char *name);
