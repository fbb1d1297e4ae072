/* The rules of --deny-read, applied to the tree. */
#pragma once

#include "vfs/tree/tree.h"

/* Whether one covers the file that the host has at the entry. */
bool deny_rules_cover_entry(const struct entry *entry);
/*
 * For a file of the layer, found at `entry`: the covered name whose content an earlier run, which
 * lacked the rule, may have put in it; or NULL.
 */
const struct entry *deny_rules_cover_copy(const struct entry *entry, const struct node *node);

/* Where the host has the entry, in `buffer`. NULL in a guest's directory, or if it is too long. */
const char *entry_host_path(const struct entry *entry, char *buffer, size_t size);
