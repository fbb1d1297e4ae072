/* Builds a layer's tree from the bytes of a journal, which may be damaged in any way. */
#pragma once

#include "base/text.h"
#include "layer/tree.h"

/* The most memory that a tree may take. No run can have made a larger one. */
#define LAYER_MEMORY_LIMIT ((size_t)1 << 30)
/* A journal is rewritten once it has doubled, and its records are smaller than what they make. */
#define JOURNAL_LIMIT (3 * LAYER_MEMORY_LIMIT)

/* Where the index of a frozen layer is found, and how much of it is read. */
struct load_scope {
	struct host_fd sandbox;
	bool is_partial;	       /* only what the journal refers to, */
	const struct text_list *paths; /* and the way to each of these; may be NULL */
};

#define LOAD_ALONE ((struct load_scope){.sandbox = {-1}})

/*
 * `layer` must be empty, and after a failure is good only for closing. `*stopped_at` is the offset
 * of the first frame that was not taken. -EPROTONOSUPPORT means a newer format, and -EBADMSG
 * damage.
 */
int layer_load(struct layer *layer, struct load_scope scope, const void *bytes, size_t size,
	       size_t *stopped_at);

/*
 * The same for a journal that lacks some frames. It passes over what does not fit without them, and
 * reads no index. After -EBADMSG, which is for a record that cannot be read, `layer` has all that
 * came before that.
 */
int layer_load_remains(struct layer *layer, const void *bytes, size_t size);
