/*
 * `close` is not seen, so every description of a scratch file that is made for a guest carries a
 * tag: an open-file-description lock on a byte of its own. The kernel drops it when the last copy
 * or mapping goes, which tells exactly whether a file is still open, and /proc/TID/fdinfo shows
 * which description a descriptor has. Guests' own locks never reach the kernel, so they cannot
 * disturb the tags.
 */
#pragma once

#include "vfs/tree/tree.h"

uint64_t tag_create(void);
/* The last that this thread has created. */
uint64_t tag_latest(void);
/* `flags` are those that the file was opened with. */
int tag_add(struct scratch_file file, int flags);
/* Gives a read-only description an older tag in the place of its own. */
int tag_replace(struct scratch_file file, uint64_t tag);
/* Whether another description than `file` carries `tag`, or any tag if that is 0. */
bool tag_is_held(struct scratch_file file, uint64_t tag);
/* The same for a file that is not open here. */
bool tag_in_use(struct scratch_name name, uint64_t tag);
/* Whether some description of it is open for writing. */
bool tag_has_writer(struct scratch_file file);
