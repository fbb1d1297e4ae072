/* Caches what stat(2) says of the host's files, and decides for how long that is believed. */
#pragma once

#include "vfs/lower/freshness.h"

/* Zero where the file system keeps none. */
/* The caller holds the node's lock. `lease` is NULL for a status that was learnt in passing. */
void attributes_take(struct node *node, const struct entry *origin, const struct statx *status,
		     const struct lease *lease);
/* When an entry that has just been looked up expires. */
uint64_t attributes_name_expiry(const struct entry *entry, const struct lease *lease);
/* The host has no directory at the node's origin any more. */
void attributes_lose_directory(struct node *node);
/* What a journal does not hold, a node takes from the directory in which it is found. */
void attributes_inherit(struct node *node, struct node *parent);
