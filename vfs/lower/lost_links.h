/*
 * What earlier runs did to a host file that has several names. If they removed or replaced some,
 * the file has no record of its own, but its other names must show that many links fewer. If they
 * copied it up, the names that they never used must lead to the copy too.
 */
#pragma once

#include "vfs/tree/tree.h"

/* Call once for each entry, after the journal has been replayed. */
int lost_links_count(const struct entry *entry);
int32_t lost_links_of(const struct statx *status);

/* Before the journal is read again. */
void lost_links_forget(void);

/* Call once for each node, after the journal has been replayed. */
int lost_links_note_copy(struct node *node);
/* The node, of this run or an earlier one, that may be of the file at `entry`; or NULL. */
struct node *lost_links_find(const struct entry *entry, const struct statx *status);
