#include "layer/salvage.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>

#include "base/directory.h"
#include "base/hash.h"
#include "layer/edit.h"
#include "layer/frozen_place.h"
#include "layer/layer.h"
#include "layer/load.h"
#include "layer/recovery.h"

void losses_free(struct losses *losses)
{
	text_list_free(&losses->files);
	text_list_free(&losses->origins);
	*losses = (struct losses){0};
}

/* The length of the whole frame at the start of these bytes, or 0. */
static size_t measure_frame(const char *bytes, size_t left)
{
	struct wire_reader in = {(const uint8_t *)bytes, left, false};
	const uint32_t size = wire_get_u32(&in);

	if (wire_get_u32(&in) != (uint32_t)~size)
		return 0;

	const uint64_t checksum = wire_get_u64(&in);

	return !in.failed && size <= in.left && hash_bytes(in.next, size, 0) == checksum
		       ? JOURNAL_FRAME_HEADER_BYTES + (size_t)size
		       : 0;
}

/*
 * How far to go on from a frame that is not whole. A guest can store what looks like a frame, in an
 * attribute for one, so the inside of a frame is searched only if both copies of its size are lost.
 */
static size_t measure_gap(const char *bytes, size_t left)
{
	struct wire_reader in = {(const uint8_t *)bytes, left, false};
	const uint32_t first = wire_get_u32(&in);
	const uint32_t sizes[] = {first, ~wire_get_u32(&in)};

	for (size_t i = 0; i < ARRAY_LENGTH(sizes) && !in.failed; i++) {
		const size_t end = JOURNAL_FRAME_HEADER_BYTES + (size_t)sizes[i];

		if (sizes[0] == sizes[1] || end == left ||
		    (end < left && measure_frame(bytes + end, left - end) > 0))
			return MIN(end, left);
	}
	return 1;
}

static void keep_whole_frames(const char *bytes, size_t size, struct wire_writer *out)
{
	bool is_in_step = true;

	for (size_t at = JOURNAL_HEADER_BYTES; at < size;) {
		size_t length = measure_frame(bytes + at, size - at);

		if (length > 0)
			wire_put_raw(out, bytes + at, length);
		else
			length = is_in_step ? measure_gap(bytes + at, size - at) : 1;
		is_in_step = length > 1;
		at += length;
	}
}

struct remains {
	char *bytes;
	size_t size;
};

static int load_as(uint32_t version, struct remains index, struct remains journal,
		   struct layer **out)
{
	scoped_writer whole = {0};

	wire_put_raw(&whole, JOURNAL_MAGIC, strlen(JOURNAL_MAGIC));
	wire_put_u32(&whole, version);
	keep_whole_frames(index.bytes, index.size, &whole);
	keep_whole_frames(journal.bytes, journal.size, &whole);
	layer_close(out);
	*out = layer_create();
	return whole.failed ? -ENOMEM : layer_load_remains(*out, whole.data, whole.size);
}

/* The header may be lost too, so the version is the latest in which every record can be read. */
static int load_any_version(struct remains index, struct remains journal, struct layer **out)
{
	for (uint32_t version = JOURNAL_VERSION; version > 0; version--) {
		const int err = load_as(version, index, journal, out);

		if (err != -EBADMSG && err != -EPROTONOSUPPORT)
			return err;
	}

	const int err = load_as(JOURNAL_VERSION, index, journal, out);

	return err == -EBADMSG ? 0 : err;
}

static int read_remains(struct host_fd sandbox, const char *name, struct remains *out)
{
	scoped_fd file = HOST_FD_NONE;
	const int err = host_fd_open_at(sandbox, name, O_RDONLY | O_NOFOLLOW, &file);
	const ssize_t size = err < 0 ? err : host_fd_read_all(file, JOURNAL_LIMIT, &out->bytes);

	out->size = (size_t)MAX(size, 0);
	return size < 0 && size != -ENOENT ? (int)size : 0;
}

/* If the record of the frozen layer is lost, the sandbox's link still tells which it was. */
static struct frozen_layer guess_frozen(struct host_fd sandbox)
{
	const struct frozen_layer frozen = frozen_below(sandbox);

	return frozen.id ? frozen
			 : (struct frozen_layer){.id = frozen_find_link(sandbox), .slots = 1};
}

static int load_remains(struct host_fd sandbox, struct layer **out)
{
	const struct frozen_layer frozen = guess_frozen(sandbox);
	struct remains journal = {0};
	struct remains index = {0};
	int err = read_remains(sandbox, JOURNAL_NAME, &journal);

	if (err == 0 && frozen.id && frozen.slots)
		err = read_remains(sandbox, frozen_link_name(frozen.id).text, &index);
	if (err == 0)
		err = load_any_version(index, journal, out);
	free(journal.bytes);
	free(index.bytes);
	if (err != 0)
		return err;
	(*out)->frozen = frozen;
	if (frozen.id && layer_open_frozen(*out, sandbox) < 0)
		(*out)->frozen = (struct frozen_layer){0};
	err = scratch_open_directory(sandbox, &(*out)->scratch);
	return err == -ENOENT ? 0 : err;
}

static struct file_id key_of(uint64_t backing)
{
	return (struct file_id){.inode = backing};
}

static void add_number(struct id_map *set, uint64_t number)
{
	if (id_map_put(set, key_of(number), set) < 0)
		must_have(NULL);
}

/* Raises `*highest` to the highest number. */
static int list_files_in(struct host_fd directory, struct id_map *present, uint64_t *highest)
{
	scoped_list names = {0};
	const int err = host_fd_valid(directory) ? directory_list(directory, &names) : 0;

	for (size_t i = 0; i < names.count; i++) {
		const struct scratch_name name = scratch_name_parse(names.items[i]);

		if (name.kind == SCRATCH_CONTENT && name.number > 0 &&
		    name.number < UINT64_C(1) << 47) {
			add_number(present, name.number);
			*highest = MAX(*highest, name.number);
		}
	}
	return err;
}

static int list_backing_files(struct layer *layer, struct id_map *present)
{
	const int err = list_files_in(layer->scratch.frozen, present, &layer->frozen.last_id);

	layer->last_id = MAX(layer->last_id, layer->frozen.last_id);
	return err < 0 ? err : list_files_in(layer->scratch.data, present, &layer->last_id);
}

/* The journal cannot be cut where a power cut lost a copy, so each such copy counts as missing. */
static void discount_unwritten(struct layer *layer, struct id_map *present)
{
	for_each_layer_node(node, layer) {
		if (recovery_finds_unwritten(layer, node))
			id_map_remove(present, key_of(node->state.backing));
	}
}

/* NULL for an entry that no path leads to. */
static char *guests_path(const struct layer_entry *entry)
{
	scoped_free char *path = text_copy("");

	for (; entry && strlen(path) < 2 * (size_t)PATH_MAX; entry = entry->parent->home) {
		const struct layer_node *parent = entry->parent;

		text_replace(&path, text_format("/%s%s", entry->name, path));
		if (parent->id == ROOT_ID)
			return move_pointer(&path);
		if (parent->home && layer_shown(parent->home) != parent)
			break;
	}
	return NULL;
}

static void drop_name(struct layer_entry *entry, struct losses *losses)
{
	char *path = guests_path(entry);
	char *origin = path ? layer_host_path(entry->node->origin) : NULL;

	if (path)
		text_list_add(&losses->files, path);
	if (origin)
		text_list_add(&losses->origins, origin);
	/* A directory that had the name before may have been given another. */
	if (entry->anchor)
		layer_change_name(entry, NULL, true);
	else
		layer_restore_name(entry);
	layer_set_baseline(entry, NULL);
}

static void drop_missing(struct layer *layer, const struct id_map *present, struct losses *losses)
{
	for_each_layer_node(parent, layer) {
		for_each_layer_entry(entry, parent) {
			const uint64_t backing =
				entry->changed && entry->node ? entry->node->state.backing : 0;

			if (backing && !id_map_get(present, key_of(backing)))
				drop_name(entry, losses);
		}
	}
}

/*
 * A base may share its file with the guest's copy until that is written to, and the record that
 * parted them may be lost. The other bases are no work of a guest's, and leave `present`.
 */
static void settle_bases(struct layer *layer, struct id_map *present)
{
	struct id_map copies = {.seed = layer->seed};

	for_each_layer_node(node, layer)
		add_number(&copies, node->state.backing);
	for_each_layer_node(parent, layer) {
		for_each_layer_entry(entry, parent) {
			struct baseline *base = entry->baseline;

			if (base && (id_map_get(&copies, key_of(base->content)) ||
				     !id_map_get(present, key_of(base->content))))
				base->content = 0;
			if (base)
				id_map_remove(present, key_of(base->content));
		}
	}
	id_map_free(&copies);
}

static struct layer_node *lost_and_found(struct layer *layer)
{
	struct layer_entry *entry = layer_add_path(layer, LOST_AND_FOUND);
	const struct layer_node *shown = layer_shown(entry);

	if (!shown || !shown->is_directory)
		layer_change_name(entry, layer_add_node(layer, S_IFDIR | 0700, NULL), false);
	layer->root->holds_changes = layer_shown(entry)->holds_changes = true;
	return layer_shown(entry);
}

static void adopt(struct layer *layer, uint64_t backing)
{
	struct statx status;

	if (scratch_stat(layer->scratch, scratch_content(backing), &status) < 0 ||
	    !S_ISREG(status.stx_mode) || status.stx_size == 0)
		return;

	struct layer_node *node = layer_add_node(layer, S_IFREG | 0600, NULL);

	node->state.backing = backing;
	layer_change_name(layer_add_entry(layer, lost_and_found(layer), decimal(backing).text),
			  node, false);
}

/* Takes the files that have a name out of `present`, and gives one to the rest. */
static void adopt_unnamed(struct layer *layer, struct id_map *present)
{
	for_each_layer_node(parent, layer) {
		for_each_layer_entry(entry, parent) {
			scoped_free char *path =
				entry->changed && entry->node ? guests_path(entry) : NULL;

			if (path)
				id_map_remove(present, key_of(entry->node->state.backing));
			else if (entry->changed && entry->node && !entry->node->is_directory)
				layer_change_name(entry, NULL, entry->covers);
		}
	}
	for (size_t i = 0; i < present->capacity; i++) {
		if (present->slots[i].value)
			adopt(layer, present->slots[i].key.inode);
	}
}

int layer_salvage(struct host_fd sandbox, struct layer **out, struct losses *losses)
{
	scoped_layer layer = NULL;
	int err = layer_open(sandbox, &layer);

	losses->in_journal = err == -EBADMSG;
	if (losses->in_journal)
		err = load_remains(sandbox, &layer);
	if (err < 0)
		return err;

	struct id_map present = {.seed = layer->seed};

	err = list_backing_files(layer, &present);
	if (err == 0 && losses->in_journal &&
	    recovery_interruption(sandbox) == INTERRUPTION_POSSIBLE)
		discount_unwritten(layer, &present);
	if (err == 0)
		drop_missing(layer, &present, losses);
	if (err == 0 && losses->in_journal) {
		settle_bases(layer, &present);
		adopt_unnamed(layer, &present);
	}
	id_map_free(&present);
	if (err == 0)
		*out = move_pointer(&layer);
	return err;
}
