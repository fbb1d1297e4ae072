/*
 * inotify. Guests' changes of names and metadata are reported where the VFS makes them. What it
 * does not see, the writes to backing files and the host's edits, comes from one inotify instance
 * of the kernel's. cordon-emulator keeps the guests' instances; see protocol/watches.h.
 */
#pragma once

#include <sys/inotify.h>

#include "vfs/tree/descriptor.h"

/*
 * As inotify_add_watch(2). If `refusal` is an error, that is the result instead, unless the
 * descriptor is no inotify instance.
 */
int inotify_set_watch(const struct descriptor *descriptor, int refusal, struct node *node,
		      uint32_t mask);

/* Reports what the kernel has seen so far, so that it comes before the next change. */
void inotify_catch_up(void);

/* Whether a watch of the file, or of its directory, is to hear of reads. */
bool inotify_wants_reads(struct node *node);

/* Each follows a change that has been made. */
void inotify_note_file(struct node *node, uint32_t event);
void inotify_note_added(struct entry *entry, struct node *node);
void inotify_note_move(struct entry *from, struct entry *to, struct node *node);
/* A file has lost a name, which may have been its last. `entry` is NULL if another has it now. */
void inotify_note_removed(struct entry *entry, struct node *node);
