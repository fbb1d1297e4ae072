/*
 * The names of a host file that earlier runs removed or replaced. The file has no record of its
 * own, but its other names must show that many links fewer.
 */
#pragma once

#include "vfs/tree/tree.h"

/* Call once for each entry, after the journal has been replayed. */
int lost_links_count(const struct entry *entry);
int32_t lost_links_of(const struct statx *status);

/* Before the journal is read again. */
void lost_links_forget(void);
