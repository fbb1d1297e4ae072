/*
 * Reads the index of a frozen layer, a name at a time. docs/scratch-format.md has the layout.
 *
 * The index has one frame of ordinary records for each entry, and a sorted table of slots that says
 * where each frame is. A frame needs only its own directory to be known, so a reader can take any
 * part of the tree, from the top down. Each frame is given out once. Only what is looked at is
 * checked, so any function here can find damage, and then returns -EBADMSG.
 */
#pragma once

#include "base/vector.h"
#include "layer/journal.h"

/* The directory in the state directory that holds the layers, each under its id in decimal. */
#define FROZEN_DIRECTORY "frozen"
#define FROZEN_INDEX "index"
/* With the id after it, the name of a sandbox's own link to the index. */
#define FROZEN_LINK "frozen."

/* Is added to a node's id, in a slot that leads to the slot of one of its names. */
#define FROZEN_NODE_KEY (UINT64_C(1) << 63)

/* As it is stored, so little-endian. Slots are sorted by `key`, and then by `detail`. */
struct frozen_slot {
	uint64_t key;	 /* a directory's id, or a node's with FROZEN_NODE_KEY */
	uint64_t detail; /* the name's hash, with the layer's id for a seed; 0 for a node */
	uint32_t place;	 /* the offset of the frame; for a node, the position of the name's slot */
	uint32_t check;	 /* the hash of the fields above, with the slot's position for a seed */
};

enum {
	LEAST_FRAME_BYTES = 32
};

/* The offsets of some frames, each after that of its directory. */
struct frame_list {
	VECTOR_FIELDS(uint32_t);
};

/* Starts zeroed, and then has no names. */
struct frozen_index {
	struct frozen_layer layer;
	const uint8_t *bytes;
	size_t size;
	bool *is_taken;		/* by offset; threads may work on different directories at once */
	struct frame_list *log; /* or NULL: gets each frame that is taken */
	record_reader *take;
	void *self;
};

struct frozen_link_name {
	char text[sizeof(FROZEN_LINK) + 20];
};

struct frozen_link_name frozen_link_name(uint64_t id);
uint32_t frozen_check_slot(const struct frozen_slot *slot, uint64_t position);

/* `index` has its `layer`, `take` and `self`. The caller closes it after a failure too. */
int frozen_open(struct frozen_index *index, struct host_fd sandbox);
void frozen_close(struct frozen_index *index);

/* Takes one name of a directory that is known, or all of them if `name` is NULL. */
int frozen_take_name(struct frozen_index *index, uint64_t directory, const char *name);
/* Takes the frame at this offset, whose directory is known. */
int frozen_take_frame(struct frozen_index *index, uint64_t offset);
int frozen_take_all(struct frozen_index *index);

/* The slot comes in the processor's byte order. */
int frozen_read_slot(const struct frozen_index *index, uint64_t position, struct frozen_slot *out);
/* Returns the position of the first slot that does not come before these two numbers. */
int64_t frozen_search(const struct frozen_index *index, uint64_t key, uint64_t detail);

static inline bool frozen_is_taken(const struct frozen_index *index, uint64_t offset)
{
	return index->is_taken[offset / LEAST_FRAME_BYTES];
}

/* Whether the node with this id is old enough to be in the index. */
static inline bool frozen_may_have(const struct frozen_index *index, uint64_t id)
{
	return index->bytes && id != 0 && id <= index->layer.last_id;
}
