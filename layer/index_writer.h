/* Writes the index that layer/frozen.h reads. */
#pragma once

#include "base/vector.h"
#include "layer/frozen.h"

struct index_frame;

/* Starts with its `file`, which is empty, and the layer's `id`. A failure is sticky. */
struct index_writer {
	struct host_fd file; /* borrowed */
	uint64_t id;
	int error;

	uint64_t written;
	struct wire_writer unwritten;
	struct wire_writer frame;
	VECTOR(struct index_frame) frames;
	uint64_t nodes[2]; /* those that the frame introduces: an anchor, and a file of the layer */
};

/* Adds to the frame of one entry. */
void index_add(struct index_writer *writer, const struct record *record);
/* Ends that frame, if it has any record. A directory's must come before those of its entries. */
void index_end_frame(struct index_writer *writer, uint64_t directory, const char *name);

/* Returns the number of slots, and frees the writer. Nothing is synced. */
int64_t index_finish(struct index_writer *writer);
