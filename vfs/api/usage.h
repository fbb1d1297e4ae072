/* What guests take up through the VFS. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The cap on everything that guests can make the VFS allocate. Past it they get ENOMEM. */
#define VFS_MEMORY_LIMIT ((size_t)1 << 30)

struct vfs_usage {
	uint64_t bytes;	       /* of the scratch layer, with unlinked files that are open */
	uint64_t shared_bytes; /* of those, in /dev/shm */
	uint64_t host_room;    /* how many more bytes the host can spare */
	bool may_grow;
};

/* Guests write unseen, so this looks at each file that they may have open to write. */
struct vfs_usage vfs_measure(void);
/* Frees every unlinked file that has been closed, which otherwise happens only by and by. */
void vfs_free_closed(void);
