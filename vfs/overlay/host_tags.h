/*
 * Tags for descriptions of the host's files, which flock and OFD locks need for their owners. The
 * usual tag would be a lock on the host. So the supervisor keeps a duplicate of the description
 * instead, and knows it in a guest by the O_APPEND flag: that means nothing to a reader, and
 * changes in all copies at once. Docker refuses kcmp(2), which would tell directly.
 */
#pragma once

#include "vfs/tree/descriptor.h"

/* Forgets the closed ones of this file, or of all if need be. Returns whether there is room. */
bool host_tags_make_room(struct file_id real);
/* For a fresh description of `real`, which a guest is about to get. */
int host_tag_add(struct host_fd file, struct file_id real);

/* The tag of a guest's descriptor, or 0. */
uint64_t host_tag_of(const struct descriptor *descriptor);
/* Whether any guest has a descriptor of it. */
bool host_tag_in_use(uint64_t tag);
