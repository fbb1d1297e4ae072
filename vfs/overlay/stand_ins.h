/*
 * Stand-ins. A guest never holds a directory of the host, and O_PATH descriptors cannot be handed
 * over, so for both it gets an empty directory in the scratch layer, a different one for each open.
 * A real directory makes read(2) fail with EISDIR. Once its tag has gone, a stand-in is used again.
 */
#pragma once

#include "vfs/tree/descriptor.h"

/* How many directory and O_PATH descriptions a sandbox may have open. Past it: ENFILE. */
enum {
	HANDLE_LIMIT = 1 << 16
};

struct handle {
	pthread_mutex_t lock;
	struct scratch_name name;
	struct file_id id;
	struct node *_Atomic node; /* pinned */
	atomic_bool path_only;

	struct blob *listing; /* made by the first read, and dropped at the end */
	size_t offset;	      /* of entry number `position` in it */
	uint32_t position;
	atomic_bool at_end;
};

int handles_create(struct vfs *vfs);
void handles_destroy(struct vfs *vfs);
/* Removes the stand-ins from the scratch layer. */
void handles_remove_all(struct vfs *vfs);

int handle_open(struct vfs *vfs, struct node *node, int flags, struct host_fd *out);
/* Fills in the node and the handle of a descriptor that is a directory. */
void handle_identify(struct vfs *vfs, struct descriptor *descriptor);
/* The caller holds the handle's lock. */
void handle_seek(struct vfs *vfs, struct handle *handle, uint32_t position, bool at_end);
