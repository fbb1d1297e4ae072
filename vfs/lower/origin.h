/* Finds the host's file for an entry, from the descriptors of the directories above it. */
#pragma once

#include "vfs/tree/tree.h"

/* The host's directory at the node's origin, borrowed until the session ends. */
int origin_directory(struct node *node, struct host_pin *out);
/* The same for the directory in which the host has the entry's name. */
int origin_parent(const struct entry *entry, struct host_pin *out);

/* As host_reach(), for whatever the host has at the entry now. */
int origin_open(const struct entry *entry, int flags, struct host_fd *out);

static inline int origin_pin(const struct entry *entry, struct host_pin *out)
{
	return origin_open(entry, O_PATH, &out->fd);
}

static inline bool is_state_directory(const struct statx *status)
{
	return same_file(file_id_of(status),
			 (struct file_id){vfs.view.state.device, vfs.view.state.inode});
}
