#pragma once

#include "vfs/tree/tree.h"

enum copy_content {
	COPY_CONTENT,
	/* Otherwise the copy is withheld, and only its name and mode can change. */
	COPY_CONTENT_IF_READABLE,
	COPY_NO_CONTENT,
	/* A metacopy where that will do, and else as COPY_CONTENT_IF_READABLE. */
	COPY_METADATA,
};

#define WHOLE_FILE UINT64_MAX

/*
 * Makes a file of the host, or a frozen one, the scratch layer's own, so that it can change, with
 * at most `length` bytes of its content. Any other node, a directory too, is left as it is. Threads
 * that race share one copy. -ESTALE asks for a new look-up, and -EINTR means that the caller or the
 * sandbox is ending. Not under `vfs.changes`.
 */
int copy_up_part(struct node *node, enum copy_content content, uint64_t length);

static inline int copy_up(struct node *node, enum copy_content content)
{
	return copy_up_part(node, content, WHOLE_FILE);
}

/* The copying itself, without regard for the host's locks; see locked_copy.h. */
int copy_up_unlocked(struct node *node, enum copy_content content, uint64_t length);

bool copy_up_is_needed(struct node *node, enum copy_content content);
