/*
 * Unpacking. An input that starts with `#` is a manifest, a line `--`, and a journal's records, and
 * becomes a pack with true checksums and a member for each file. Any other is the whole pack. What
 * is accepted must open, and may lean on no file of the host's outside the target.
 */
#include <archive.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/directory.h"
#include "base/hash.h"
#include "base/path.h"
#include "layer/layer.h"
#include "layer/load.h"
#include "pack/archive_writer.h"
#include "pack/unpacking.h"
#include "tests/fuzz/target.h"

#define HOME "/home/someone"
#define TARGET HOME "/project"

static void frame(struct wire_reader records, struct wire_writer *out)
{
	wire_put_raw(out, JOURNAL_MAGIC, strlen(JOURNAL_MAGIC));
	wire_put_u32(out, 2);
	wire_put_u32(out, (uint32_t)records.left);
	wire_put_u32(out, ~(uint32_t)records.left);
	wire_put_u64(out, hash_bytes(records.next, records.left, 0));
	wire_put_raw(out, records.next, records.left);
}

static void add_content(struct pack_writer *writer, uint64_t number)
{
	scoped_free char *name = text_format(MEMBER_CONTENT_PREFIX "%s", decimal(number).text);

	REQUIRE(number == 0 || pack_writer_add_bytes(writer, name, name, strlen(name)) == 0);
}

static void add_contents(struct pack_writer *writer, const struct wire_writer *journal)
{
	scoped_layer layer = layer_create();
	size_t stopped_at;

	if (layer_load(layer, LOAD_ALONE, journal->data, journal->size, &stopped_at) < 0)
		return;
	for_each_layer_node(node, layer) {
		add_content(writer, node->names > 0 ? node->state.backing : 0);
		for_each_layer_entry(entry, node)
			add_content(writer, entry->baseline ? entry->baseline->content : 0);
	}
}

static void assemble(struct wire_reader in, struct host_fd file)
{
	const struct wire_reader manifest = fuzz_take_part(&in, "\n--\n");
	scoped_pack_writer writer = {.tar = must_have(archive_write_new())};
	scoped_writer journal = {0};
	struct digest digest;

	frame(in, &journal);
	/* Compressing it would take most of the time. */
	archive_write_set_format_gnutar(writer.tar);
	REQUIRE(archive_write_open_fd(writer.tar, file.raw) == ARCHIVE_OK);
	REQUIRE(pack_writer_add_bytes(&writer, MEMBER_MANIFEST, manifest.next, manifest.left) == 0);
	REQUIRE(pack_writer_add_bytes(&writer, MEMBER_JOURNAL, journal.data, journal.size) == 0);
	add_contents(&writer, &journal);
	REQUIRE(pack_writer_finish(&writer, &digest) == 0);
}

static void check_node(struct layer *layer, const struct layer_node *node)
{
	scoped_free char *origin = layer_host_path(node->origin);
	struct statx status;

	REQUIRE(!node->state.is_metacopy && !S_ISCHR(node->type) && !S_ISBLK(node->type));
	REQUIRE(node->names == 0 || !origin || path_below(origin, TARGET));
	REQUIRE(!node->state.backing ||
		scratch_stat(layer->scratch, scratch_content(node->state.backing), &status) == 0);
}

static void check_result(struct host_fd sandbox, const struct pack_totals *totals)
{
	scoped_layer layer = NULL;
	scoped_list top = {0};
	scoped_list files = {0};

	REQUIRE(layer_open(sandbox, &layer) == 0 && text_equal(layer->target, TARGET));
	REQUIRE(directory_list(sandbox, &top) == 0 && top.count == 2);
	REQUIRE(directory_list(layer->scratch.data, &files) == 0 && files.count == totals->files);
	for_each_layer_node(node, layer)
		check_node(layer, node);
}

static void unpack(struct host_fd file, struct host_fd sandbox)
{
	struct problem problem = {0};
	scoped_pack_reader reader = {.path = "pack", .input = file, .problem = &problem};
	scoped_pack_manifest manifest = {0};
	scoped_places places = {0};
	struct pack_totals totals = {0};
	int err = unpacking_read_manifest(&reader, &manifest);

	REQUIRE(pack_places_set(&places, HOME, NULL, NULL, TARGET) == 0);
	if (err == 0)
		err = unpacking_read_layer(
			&reader, &manifest,
			&(struct unpack_order){&places, TARGET, sandbox, 1 << 20}, &totals);
	REQUIRE((err < 0) == (problem.text[0] != '\0'));
	if (err == 0)
		check_result(sandbox, &totals);
	else
		REQUIRE(faccessat(sandbox.raw, JOURNAL_NAME, F_OK, 0) < 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const bool is_script = size > 0 && *data == '#';
	scoped_fd file = {memfd_create("pack", MFD_CLOEXEC)};
	struct host_fd sandbox;

	fuzz_directory(&sandbox);
	if (is_script)
		assemble((struct wire_reader){data + 1, size - 1, false}, file);
	else
		REQUIRE(host_fd_write_all(file, data, size) == 0);
	REQUIRE(lseek(file.raw, 0, SEEK_SET) == 0);
	unpack(file, sandbox);
	return 0;
}
