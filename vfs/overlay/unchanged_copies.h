/*
 * A copy that equals its base is no change. It stays while the host's file does, so that guests go
 * on seeing the times that they gave it. Once the host has changed its file, the copy is dropped.
 * A database and its side files count as one file here.
 * The caller holds no lock but the session's.
 */
#pragma once

#include "vfs/tree/tree.h"

/* Returns whether it has dropped a copy at this entry, which then shows the host's file. */
bool unchanged_copy_drop(struct entry *entry);

/* The same for each entry of a directory. */
void unchanged_copies_drop_in(struct node *directory);
