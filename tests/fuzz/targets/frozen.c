/*
 * The index of a frozen layer. An input that starts like one is the whole file, and its last byte
 * counts the slots. Any other is records, which get true checksums and slots: those up to the
 * second target go to the index, and the rest to the journal. What is left after them alters the
 * slots. Both readers must cope with it, and the VFS must show no secret.
 */
#include <fcntl.h>
#include <unistd.h>

#include "layer/index_writer.h"
#include "layer/load.h"
#include "layer/rewrite.h"
#include "tests/fuzz/target.h"

#define MAGIC "cordon-index"

static const char exercise[] = "stat dir/sub/deep\nlist dir\nwrite a 1\nlink twin b\nsweep\n"
			       "rename dir empty/moved\nunlink other\nchmod file 0700\nrmdir c\n";

static void rename_rig(const struct rig *rig, struct wire_writer *records)
{
	const char *root_name = strrchr(rig->root, '/') + 1;

	for (size_t at = 0; at + strlen(RIG_NAME) <= records->size; at++) {
		if (memcmp(records->data + at, RIG_NAME, strlen(RIG_NAME)) == 0)
			mempcpy(records->data + at, root_name, strlen(RIG_NAME));
	}
}

static bool next_record(struct wire_reader *in, struct record *out)
{
	struct wire_reader rest = *in;

	if (record_decode(&rest, JOURNAL_VERSION, 0, out) < 0)
		return false;
	*in = rest;
	return true;
}

static uint64_t write_index(struct host_fd file, struct wire_reader *in)
{
	struct index_writer writer = {.file = file, .id = 1};
	struct record record;

	for (int targets = 0; next_record(in, &record);) {
		if (record.type == RECORD_TARGET && targets++ > 0)
			break;
		if (record.type != RECORD_TARGET)
			index_add(&writer, &record);
		if (record.type == RECORD_NAME || record.type == RECORD_ANCHOR)
			index_end_frame(&writer, record.entry.directory, record.entry.name);
	}

	const int64_t slots = index_finish(&writer);

	REQUIRE(slots >= 0);
	return (uint64_t)slots;
}

static void alter_slots(struct host_fd file, uint64_t slots, struct wire_reader in)
{
	while (slots > 0 && in.left >= 3) {
		const uint64_t position = wire_get_u8(&in) % slots;
		struct frozen_slot slot;
		const off_t at =
			lseek(file.raw, -(off_t)((slots - position) * sizeof(slot)), SEEK_END);
		const size_t byte = wire_get_u8(&in) % offsetof(struct frozen_slot, check);

		REQUIRE(pread(file.raw, &slot, sizeof(slot), at) == sizeof(slot));
		((uint8_t *)&slot)[byte] = wire_get_u8(&in);
		slot.check = frozen_check_slot(&slot, position);
		REQUIRE(pwrite(file.raw, &slot, sizeof(slot), at) == sizeof(slot));
	}
}

static void write_layer(struct rig *rig, const uint8_t *data, size_t size)
{
	struct frozen_layer layer = {.id = 1, .last_id = 1000};
	scoped_writer records = {0};
	scoped_fd file = HOST_FD_NONE;
	struct record record;

	REQUIRE(host_fd_open_at(rig->scratch, frozen_link_name(1).text, O_RDWR | O_CREAT, &file) ==
		0);
	if (size > strlen(MAGIC) && memcmp(data, MAGIC, strlen(MAGIC)) == 0) {
		REQUIRE(host_fd_write_all(file, data, size - 1) == 0);
		layer.slots = data[size - 1];
	} else {
		wire_put_raw(&records, data, size);
		rename_rig(rig, &records);
	}

	struct wire_reader in = {records.data, records.size, false};

	if (records.size > 0)
		layer.slots = write_index(file, &in);

	struct rewrite journal = rewrite_begin(rig->scratch, &layer);

	while (in.left > 0 && next_record(&in, &record))
		rewrite_add(&journal, record);
	REQUIRE(rewrite_finish(&journal) == 0);
	alter_slots(file, layer.slots, in);
}

static void load(struct rig *rig, bool is_partial)
{
	const struct text_list paths = {(char *[]){(char *)rig->parts[0].path}, 1};
	scoped_layer layer = layer_create();
	scoped_free char *journal = NULL;
	const size_t size = rig_read_journal(rig, &journal);
	size_t stopped_at;
	const int err = layer_load(layer, (struct load_scope){rig->scratch, is_partial, &paths},
				   journal, size, &stopped_at);

	REQUIRE(err == 0 || err == -EBADMSG || err == -EPROTONOSUPPORT);
	if (err == 0 && is_partial && vector_push(&layer->frames, 0))
		rig->frozen_frames = move_pointer(&layer->frames.items);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct rig *rig = fuzz_rig();

	write_layer(rig, data, size);
	load(rig, false);
	load(rig, true);
	if (rig_start(rig) == 0) {
		rig_run(rig, exercise);
		free(rig_survey(rig));
		rig_stop(rig);
	}
	free(move_pointer(&rig->frozen_frames));
	rig_empty_scratch(rig);
	return 0;
}
