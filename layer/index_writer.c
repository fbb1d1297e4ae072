#include "layer/index_writer.h"

#include <endian.h>
#include <string.h>

#include "base/hash.h"

#define MAGIC "cordon-index"

enum {
	VERSION = 1,
	BUFFER_BYTES = 1 << 20,
};

struct index_frame {
	struct frozen_slot slot; /* first, for compare_slots() */
	uint64_t nodes[2];
};

static void write_out(struct index_writer *writer)
{
	struct wire_writer *bytes = &writer->unwritten;

	if (writer->error == 0)
		writer->error = bytes->failed
					? -ENOMEM
					: host_fd_write_all(writer->file, bytes->data, bytes->size);
	writer->written += bytes->size;
	bytes->size = 0;
}

/* Returns the offset of what is added next. */
static uint64_t make_room(struct index_writer *writer)
{
	if (writer->written + writer->unwritten.size == 0) {
		wire_put_raw(&writer->unwritten, MAGIC, strlen(MAGIC));
		wire_put_u32(&writer->unwritten, VERSION);
	}
	if (writer->unwritten.size >= BUFFER_BYTES)
		write_out(writer);
	return writer->written + writer->unwritten.size;
}

void index_add(struct index_writer *writer, const struct record *record)
{
	record_encode(record, UINT64_MAX, &writer->frame);
	if (record->type == RECORD_ANCHOR)
		writer->nodes[0] = record->id;
	else if (record->type == RECORD_NODE && record->id != writer->nodes[0])
		writer->nodes[1] = record->id;
}

void index_end_frame(struct index_writer *writer, uint64_t directory, const char *name)
{
	struct wire_writer *frame = &writer->frame;

	if (frame->size == 0)
		return;

	const uint64_t offset = make_room(writer);
	const struct frozen_slot slot = {directory, hash_bytes(name, strlen(name), writer->id),
					 (uint32_t)offset, 0};

	if (offset > UINT32_MAX)
		writer->error = -EFBIG;
	wire_put_u32(&writer->unwritten, (uint32_t)frame->size);
	wire_put_u32(&writer->unwritten, ~(uint32_t)frame->size);
	wire_put_u64(&writer->unwritten, hash_bytes(frame->data, frame->size, 0));
	wire_put_raw(&writer->unwritten, frame->data, frame->size);
	vector_push(&writer->frames,
		    (struct index_frame){slot, {writer->nodes[0], writer->nodes[1]}});
	frame->size = 0;
	writer->nodes[0] = writer->nodes[1] = 0;
}

static int compare_slots(const void *left, const void *right)
{
	const struct frozen_slot *first = left;
	const struct frozen_slot *second = right;

	if (first->key != second->key)
		return first->key < second->key ? -1 : 1;
	return (first->detail > second->detail) - (first->detail < second->detail);
}

static void put_slot(struct index_writer *writer, struct frozen_slot slot, uint64_t position)
{
	slot = (struct frozen_slot){htole64(slot.key), htole64(slot.detail), htole32(slot.place),
				    0};
	slot.check = frozen_check_slot(&slot, position);
	make_room(writer);
	wire_put_raw(&writer->unwritten, &slot, sizeof(slot));
}

int64_t index_finish(struct index_writer *writer)
{
	scoped_vector VECTOR(struct frozen_slot) nodes = {0};
	uint32_t count = 0;

	make_room(writer);
	if (writer->frames.count > 0)
		qsort(writer->frames.items, writer->frames.count, sizeof(struct index_frame),
		      compare_slots);
	vector_for_each(frame, &writer->frames) {
		for (size_t i = 0; i < ARRAY_LENGTH(frame->nodes); i++) {
			if (frame->nodes[i])
				vector_push(&nodes,
					    (struct frozen_slot){frame->nodes[i] | FROZEN_NODE_KEY,
								 0, count, 0});
		}
		put_slot(writer, frame->slot, count++);
	}
	if (nodes.count > 0)
		qsort(nodes.items, nodes.count, sizeof(struct frozen_slot), compare_slots);
	vector_for_each(node, &nodes)
		put_slot(writer, *node, count++);
	write_out(writer);
	if (nodes.failed || writer->frames.failed || writer->frame.failed)
		writer->error = -ENOMEM;
	vector_clear(&writer->frames);
	wire_writer_free(&writer->frame);
	wire_writer_free(&writer->unwritten);
	return writer->error < 0 ? writer->error : (int64_t)count;
}
