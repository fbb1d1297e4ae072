#include "pack/unpacking.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/directory.h"
#include "cli/size.h"
#include "layer/load.h"
#include "layer/parse.h"
#include "layer/restore.h"
#include "layer/save.h"
#include "pack/portable.h"
#include "protocol/limits.h"

enum {
	/* Unpacking stops while the disk still has this much, and looks after each such step. */
	SPARE_BYTES = 64 << 20,
	STEP_BYTES = 16 << 20,
	LEAST_FILE_BYTES = 4096,
};

/* A backing file that the journal has named, and that has yet to come. */
struct awaited {
	uint64_t number; /* in the new layer */
	struct timespec times[2];
};

struct unpacker {
	struct pack_reader *reader;
	const struct unpack_order *order;
	struct layer *layer;
	struct id_map awaited;	  /* by the number in the pack */
	struct scratch_file file; /* that is being filled */
	uint64_t until_next_look;
};

static int refuse_newer(struct pack_reader *reader)
{
	return problem_set(reader->problem, -EPROTONOSUPPORT,
			   "'%s' was packed by a newer cordon; upgrade cordon", reader->path);
}

static int refuse_disk(struct unpacker *unpacker, int err)
{
	return problem_set(unpacker->reader->problem, err,
			   "cannot unpack '%s': %s; set CORDON_STATE_DIR to a writable directory "
			   "with free space",
			   unpacker->reader->path, strerror(-err));
}

int unpacking_read_manifest(struct pack_reader *reader, struct pack_manifest *out)
{
	scoped_writer bytes = {0};
	int err = pack_reader_open(reader)
			  ?: pack_reader_load(reader, MEMBER_MANIFEST, MOST_MANIFEST_BYTES, &bytes);

	if (err < 0)
		return err;
	err = pack_manifest_decode(&bytes, out);
	if (err == -EPROTONOSUPPORT)
		return refuse_newer(reader);
	return err < 0 ? pack_reader_refuse(reader,
					    "has a manifest with something that no pack may carry")
		       : 0;
}

/* Any other kind of record could refer to what lies outside the pack. */
static int check_record(UNUSED void *self, const struct record *record)
{
	return record->type <= RECORD_NAME ? 0 : -EBADMSG;
}

static int load_journal(struct pack_reader *reader, struct layer *out)
{
	scoped_writer bytes = {0};
	struct journal journal = JOURNAL_NONE;
	size_t stopped_at = 0;
	int err = pack_reader_load(reader, MEMBER_JOURNAL, MOST_PACKED_JOURNAL_BYTES, &bytes);

	if (err < 0)
		return err;
	err = journal_parse(&journal, bytes.data, bytes.size, check_record, NULL)
		      ?: layer_load(out, LOAD_ALONE, bytes.data, bytes.size, &stopped_at);
	if (err == -EPROTONOSUPPORT)
		return refuse_newer(reader);
	return err < 0 || stopped_at != bytes.size
		       ? pack_reader_refuse(reader, "has a damaged journal")
		       : 0;
}

static int place(struct pack_reader *reader, struct layer *layer, const struct pack_places *places)
{
	const int err = pack_places_attach(layer, places);

	if (err == -EXDEV)
		return problem_set(
			reader->problem, err,
			"'%s' has changes in the repository of a linked worktree or a submodule; "
			"name such a checkout with --target",
			reader->path);
	if (err == -EEXIST)
		return problem_set(
			reader->problem, err,
			"'%s' has files of its own where the target or the home is, or on the way "
			"there; unpack it for a project in another place",
			reader->path);

	scoped_free char *fault =
		err < 0 ? text_copy("has moved its own target") : portable_make(layer, places);

	return fault ? pack_reader_refuse(reader, "%s", fault) : 0;
}

/* A file that served two names of different nodes would let a write to one change the other. */
static int await_content(void *self, const struct layer_node *node, uint64_t from, uint64_t to)
{
	struct unpacker *unpacker = self;
	const struct file_id key = {.inode = from};

	if (id_map_get(&unpacker->awaited, key))
		return pack_reader_refuse(unpacker->reader, "uses one member for two files");
	if (unpacker->awaited.count >= DEFAULT_INODES)
		return pack_reader_refuse(unpacker->reader, "has more than %d files",
					  DEFAULT_INODES);

	struct awaited *awaited = must_have(calloc(1, sizeof(*awaited)));

	awaited->number = to;
	if (node) {
		awaited->times[0] = node->state.attr.atime;
		awaited->times[1] = node->state.attr.mtime;
	}
	if (id_map_put(&unpacker->awaited, key, awaited) < 0)
		must_have(NULL);
	return 0;
}

static int build_layer(struct unpacker *unpacker, const struct pack_manifest *manifest)
{
	struct pack_reader *reader = unpacker->reader;
	scoped_layer packed = layer_create();
	int err = load_journal(reader, packed) ?: place(reader, packed, unpacker->order->places);

	if (err < 0)
		return err;
	portable_change_owner(packed, manifest->uid, manifest->gid);
	err = layer_restore(
		unpacker->layer, packed,
		&(struct restore_options){.note_content = await_content, .self = unpacker});
	unpacker->layer->target = text_copy(unpacker->order->target);
	return err < 0 ? pack_reader_refuse(reader, "has a damaged journal") : 0;
}

/* A small file can unpack to a large one, and must not fill the disk that other sandboxes are on.
 */
static int spend(struct unpacker *unpacker, uint64_t bytes)
{
	struct statvfs disk;

	if (bytes < unpacker->until_next_look) {
		unpacker->until_next_look -= bytes;
		return 0;
	}
	unpacker->until_next_look = STEP_BYTES;
	return fstatvfs(unpacker->layer->scratch.data.raw, &disk) == 0 && disk.f_blocks > 0 &&
			       disk.f_bavail * disk.f_frsize < SPARE_BYTES
		       ? -ENOSPC
		       : 0;
}

static int write_block(void *self, const char *bytes, size_t size)
{
	struct unpacker *unpacker = self;
	const struct host_fd file = unpacker->file.fd;
	const bool is_hole = bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0;
	const off_t result = is_hole ? checked(lseek(file.raw, (off_t)size, SEEK_CUR))
				     : spend(unpacker, size) ?: host_fd_write_all(file, bytes, size);

	return result < 0 ? refuse_disk(unpacker, (int)result) : 0;
}

static int store_content(struct unpacker *unpacker, const struct awaited *awaited)
{
	struct layer *layer = unpacker->layer;
	int err = spend(unpacker, LEAST_FILE_BYTES)
			  ?: scratch_create_content(layer->scratch, awaited->number, O_WRONLY,
						    &unpacker->file);

	if (err == 0)
		err = pack_reader_take(unpacker->reader, write_block, unpacker);
	if (err == 0)
		err = scratch_truncate(unpacker->file, (off_t)unpacker->reader->size);
	if (err == 0)
		err = scratch_set_times(layer->scratch, awaited->number, awaited->times);
	if (err == 0 && !vector_push(&layer->made, awaited->number))
		err = -ENOMEM;
	scratch_file_close(&unpacker->file);
	return err < 0 ? refuse_disk(unpacker, err) : 0;
}

/* 0 unless the name is spelled just as cordon would. */
static uint64_t number_in(const char *name)
{
	const char *digits = text_starts(name, MEMBER_CONTENT_PREFIX)
				     ? name + strlen(MEMBER_CONTENT_PREFIX)
				     : "";
	const uint64_t number = strtoull(digits, NULL, 10);

	return text_equal(decimal(number).text, digits) ? number : 0;
}

static int take_content(struct unpacker *unpacker, struct pack_totals *totals)
{
	struct pack_reader *reader = unpacker->reader;
	const struct file_id key = {.inode = number_in(reader->name)};
	scoped_free struct awaited *awaited = id_map_get(&unpacker->awaited, key);

	if (!awaited)
		return pack_reader_refuse(reader, "has a member that it does not need, '%.200s'",
					  reader->name);
	id_map_remove(&unpacker->awaited, key);
	if (reader->size > unpacker->order->most_bytes - totals->bytes) {
		scoped_free char *limit = size_format(unpacker->order->most_bytes);

		return problem_set(reader->problem, -EFBIG,
				   "'%s' holds more than %s; raise --max-size if you trust it",
				   reader->path, limit);
	}
	totals->files++;
	totals->bytes += reader->size;
	return host_fd_valid(unpacker->order->sandbox) ? store_content(unpacker, awaited)
						       : pack_reader_take(reader, NULL, NULL);
}

static int take_members(struct unpacker *unpacker, struct pack_totals *totals)
{
	struct pack_reader *reader = unpacker->reader;
	int err = pack_reader_next(reader);

	while (err == 0 && !text_equal(reader->name, MEMBER_SUMS))
		err = take_content(unpacker, totals) ?: pack_reader_next(reader);
	if (err == 0 && unpacker->awaited.count > 0)
		return pack_reader_refuse(reader, "lacks the content of some files");
	return err < 0 ? err : pack_reader_finish(reader, &totals->digest);
}

static void unpacker_close(struct unpacker *unpacker)
{
	for (size_t i = 0; i < unpacker->awaited.capacity; i++)
		free(unpacker->awaited.slots[i].value);
	id_map_free(&unpacker->awaited);
	layer_close(&unpacker->layer);
}

int unpacking_read_layer(struct pack_reader *reader, const struct pack_manifest *manifest,
			 const struct unpack_order *order, struct pack_totals *totals)
{
	__attribute__((cleanup(unpacker_close))) struct unpacker unpacker = {
		reader, order, layer_create(), .file = {HOST_FD_NONE},
		.until_next_look = STEP_BYTES};
	const bool stores = host_fd_valid(order->sandbox);

	unpacker.awaited.seed = unpacker.layer->seed;

	int err = build_layer(&unpacker, manifest);

	if (err == 0 && stores)
		err = directory_make(order->sandbox, SCRATCH_DIRECTORY,
				     &unpacker.layer->scratch.data);
	if (err == 0)
		err = take_members(&unpacker, totals);
	if (err == 0 && stores)
		err = layer_save(unpacker.layer, order->sandbox);
	return err < 0 ? refuse_disk(&unpacker, err) : 0;
}
