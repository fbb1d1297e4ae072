#include "layer/layer.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/replace.h"
#include "base/text.h"
#include "layer/recovery.h"
#include "vfs/durability.h"
#include "vfs/lookup.h"
#include "vfs/orphans.h"
#include "vfs/records.h"
#include "vfs/sweep.h"

/* A journal is rewritten once it has doubled, and its records are smaller than what they make. */
#define JOURNAL_LIMIT (3 * VFS_MEMORY_LIMIT)

enum {
	EXACT_ATTEMPTS = 16,
	FEW_FILES = 32,
};

static void list_no_guests(void *self, pid_t process, struct wire_writer *out)
{
	(void)self;
	(void)process;
	(void)out;
}

static int create_root(struct layer *layer)
{
	struct vfs *vfs = &layer->vfs;

	vfs->host.own_descriptors = vfs->scratch.data = vfs->journal.file = HOST_FD_NONE;
	vfs->guests.list = list_no_guests;
	vfs->credentials = (struct credentials){.uid = geteuid(), .gid = getegid()};
	vfs->last_id = ROOT_ID;
	if (getrandom(&vfs->seed, sizeof(vfs->seed), 0) < 0)
		return last_error();
	vfs->root = node_create_own(vfs, SOURCE_VIEW, S_IFDIR | 0755, NULL);
	if (!vfs->root)
		return -ENOMEM;
	vfs->root->id = ROOT_ID;
	vfs->root->mount = &layer->mount;
	return 0;
}

/* `*stopped_at` is the offset of the first frame that was not taken. */
static int replay_bytes(struct layer *layer, const char *bytes, size_t size, size_t *stopped_at)
{
	struct replay replay;
	ssize_t result = replay_begin(&replay, &layer->vfs);

	replay.without_view = true;
	if (result == 0)
		result = journal_parse(bytes, size, replay_frame, &replay);
	if (result >= 0)
		result = replay_check(&replay);
	*stopped_at = replay.target ? replay.offset : 0;
	layer->vfs.target = layer->target = move_pointer(&replay.target);
	replay_end(&replay);
	return (int)result;
}

struct journal_file {
	char *bytes;
	size_t size;
	time_t written;
	enum interruption interruption;
};

/* It is read, not mapped, because a running sandbox may shorten it. */
static int read_journal(struct host_fd sandbox, struct journal_file *out)
{
	scoped_fd file = HOST_FD_NONE;
	struct statx status;
	ssize_t size = host_fd_open_at(sandbox, "journal", O_RDONLY | O_NOFOLLOW, &file);

	if (size == 0)
		size = stat_descriptor(file, &status);
	if (size != 0)
		return size == -ENOENT ? 0 : (int)size;
	out->written = status.stx_mtime.tv_sec;
	out->interruption = recovery_interruption(sandbox);
	size = host_fd_read_all(file, JOURNAL_LIMIT, &out->bytes);
	out->size = size < 0 ? 0 : (size_t)size;
	return size < 0 ? (int)size : 0;
}

/*
 * Builds the tree from the first `*size` bytes. If a power cut has lost something that they need,
 * it lowers `*size` instead, and returns -EAGAIN.
 */
static int build(struct layer *layer, struct host_fd sandbox, const struct journal_file *journal,
		 size_t *size)
{
	size_t stopped_at;
	int err = create_root(layer);

	if (err < 0 || *size == 0)
		return err;
	err = replay_bytes(layer, journal->bytes, *size, &stopped_at);
	if (err == -EBADMSG && journal->interruption == INTERRUPTION_POSSIBLE &&
	    stopped_at < *size && recovery_is_torn(journal->bytes, journal->size, stopped_at)) {
		*size = stopped_at;
		return -EAGAIN;
	}
	if (err == 0)
		err = host_fd_open_at(sandbox, "data", O_RDONLY | O_DIRECTORY | O_NOFOLLOW,
				      &layer->vfs.scratch.data);
	if (err == -ENOENT && journal->interruption == INTERRUPTION_POSSIBLE &&
	    !layer->vfs.journal.last_mark) {
		*size = 0;
		return -EAGAIN;
	}
	if (err < 0 || journal->interruption == INTERRUPTION_NONE)
		return err == -ENOENT ? -EBADMSG : err;

	const size_t loss =
		recovery_first_loss(&layer->vfs, journal->interruption, journal->written);

	if (loss == 0)
		return 0;
	*size = loss;
	return -EAGAIN;
}

int layer_open(struct host_fd sandbox, struct layer **out)
{
	scoped_layer layer = NULL;
	struct journal_file journal = {0};
	int err = read_journal(sandbox, &journal);
	scoped_free char *bytes = journal.bytes;
	size_t size = journal.size;

	if (err < 0)
		return err;
	/* The tree before a lost frame can need other files, which may be lost too. */
	for (size_t attempt = 0;; attempt++) {
		layer = calloc(1, sizeof(*layer));
		err = layer ? build(layer, sandbox, &journal, &size) : -ENOMEM;
		if (err != -EAGAIN)
			break;

		/* Going back twice as far each time bounds the number of attempts. */
		const size_t step = attempt < EXACT_ATTEMPTS ? 0 : journal.size - size;
		const size_t synced = layer->vfs.journal.last_mark + JOURNAL_FRAME_HEADER_BYTES;

		if (size > synced)
			size -= MIN(step, size - synced);
		layer_close(&layer);
	}
	if (err < 0)
		return err;
	layer->is_recovered = size < journal.size;
	if (journal.interruption == INTERRUPTION_POSSIBLE)
		layer->is_recovered |= recovery_drop_missing(&layer->vfs);
	*out = move_pointer(&layer);
	return 0;
}

void layer_close(struct layer **slot)
{
	scoped_free struct layer *layer = move_pointer(slot);

	if (!layer)
		return;
	while (layer->vfs.nodes) {
		struct node *node = layer->vfs.nodes;

		layer->vfs.nodes = node->next;
		node_free(&layer->vfs, node);
	}
	wire_writer_free(&layer->vfs.unsynced.expected);
	scratch_free(&layer->vfs.scratch);
	free(layer->target);
}

int layer_store_file(struct host_fd sandbox, const char *name, const void *data, size_t size)
{
	return file_replace(sandbox, name, data, size,
			    faccessat(sandbox.raw, "journal", F_OK, 0) == 0);
}

struct entry *layer_entry(struct layer *layer, struct node *directory, const char *name)
{
	return directory ? directory_find(&layer->vfs, directory->directory, name) : NULL;
}

struct node *layer_directory(struct layer *layer, const char *path)
{
	scoped_free char *names = text_copy(path);
	struct node *directory = layer->vfs.root;
	char *rest = NULL;

	for (char *name = strtok_r(names, "/", &rest); name; name = strtok_r(NULL, "/", &rest)) {
		struct entry *entry = layer_entry(layer, directory, name);

		directory = entry ? entry->anchor : NULL;
	}
	return directory;
}

char *layer_host_path(const struct entry *entry)
{
	scoped_free char *path = text_copy("");

	for (; entry; entry = entry->parent->origin) {
		text_replace(&path, text_format("/%s%s", entry->name, path));
		if (entry->parent->id == ROOT_ID)
			return move_pointer(&path);
	}
	return NULL;
}

bool layer_is_moved(const struct node *anchor)
{
	const struct entry *home = anchor->home;

	return home != anchor->origin && home->node == anchor;
}

struct entry *layer_add_entry(struct layer *layer, struct node *directory, const char *name)
{
	return must_have(directory_find_or_add(&layer->vfs, directory, name));
}

struct node *layer_add_anchor(struct layer *layer, struct entry *entry)
{
	if (!entry->anchor) {
		entry->anchor =
			must_have(lookup_create_host_node(&layer->vfs, entry, S_IFDIR, NULL));
		entry->anchor->id = ++layer->vfs.last_id;
		entry->anchor->directory->kind = DIRECTORY_HOST;
	}
	return entry->anchor;
}

struct entry *layer_add_path(struct layer *layer, const char *path)
{
	scoped_free char *names = text_copy(path);
	struct entry *entry = NULL;
	char *rest = NULL;

	for (char *name = strtok_r(names, "/", &rest); name; name = strtok_r(NULL, "/", &rest))
		entry = layer_add_entry(
			layer, entry ? layer_add_anchor(layer, entry) : layer->vfs.root, name);
	return entry;
}

struct node *layer_add_node(struct layer *layer, mode_t mode, const char *link)
{
	struct node *node = must_have(node_create_own(&layer->vfs, SOURCE_SCRATCH, mode, link));

	node->id = ++layer->vfs.last_id;
	node->mount = &layer->mount;
	node->state.attr.links = 1; /* of a directory: not counted */
	return node;
}

/* NOLINTBEGIN(misc-no-recursion): anchors are as deep as the host's own directories. */
static void detach(struct node *node)
{
	struct attributes *attr = &node->state.attr;

	if (attr->mode == S_IFDIR && !node->state.own_mode)
		*attr = (struct attributes){
			.mode = S_IFDIR | 0755, .uid = geteuid(), .gid = getegid()};
	attr->links = 1;
	node->state.source = SOURCE_SCRATCH;
	node->inode = FIRST_SCRATCH_INODE + node->id;
	node->origin = NULL;
	node->directory->kind = DIRECTORY_PLAIN;
	for_each_entry(entry, node->directory) {
		struct node *shown = entry->changed ? entry->node : entry->anchor;

		if (entry->anchor)
			detach(move_pointer(&entry->anchor));
		free(atomic_exchange(&entry->baseline, NULL));
		entry_set(entry, (struct name_state){shown, shown != NULL, false});
	}
}

void layer_forget_entry(struct entry *entry)
{
	if (entry->anchor && entry->changed)
		detach(move_pointer(&entry->anchor));
	else if (entry->anchor && entry->anchor->directory->kind == DIRECTORY_HOST)
		layer_forget(entry->anchor);
	free(atomic_exchange(&entry->baseline, NULL));
	entry_set(entry, (struct name_state){.node = entry->anchor});
}

void layer_forget(struct node *anchor)
{
	anchor->state = (struct node_state){.attr.mode = S_IFDIR, .source = SOURCE_HOST};
	for_each_entry(entry, anchor->directory)
		layer_forget_entry(entry);
}
/* NOLINTEND(misc-no-recursion) */

/* A file must not keep alive a directory in which it once had a name. */
static void drop_unreachable(struct vfs *vfs)
{
	for_each_node(node, vfs) {
		if (node->directory)
			continue;
		node->home = NULL;
		if (node->origin && node->origin->parent->state.source == SOURCE_SCRATCH)
			node->origin = NULL;
	}
	sweep(vfs);
}

/* Leaves only the files that the tree still uses to be synced, and syncs many in one call. */
static int sync_in_bulk(struct vfs *vfs)
{
	struct wire_writer *expected = &vfs->unsynced.expected;

	expected->size = 0;
	for_each_node(node, vfs) {
		if (node->names > 0 && durability_is_expected(vfs, &node->state))
			wire_put_raw(expected, &node->state.backing, sizeof(node->state.backing));
		node->state.expected = (struct expectation){0};
	}
	if (expected->size <= FEW_FILES * sizeof(uint64_t))
		return 0;
	expected->size = 0;
	return (int)checked(syncfs(vfs->scratch.data.raw));
}

int layer_sync(struct layer *layer)
{
	int err = sync_in_bulk(&layer->vfs);

	return err < 0 ? err : durability_sync(&layer->vfs);
}

int layer_save(struct layer *layer, struct host_fd directory)
{
	struct journal journal = {.directory = directory, .file = HOST_FD_NONE};

	drop_unreachable(&layer->vfs);

	int err = layer_sync(layer);

	if (err == 0)
		err = journal_rewrite(&journal, records_snapshot, &layer->vfs);
	journal_close(&journal);
	return err;
}

int layer_tidy(struct layer *layer)
{
	if (!host_fd_valid(layer->vfs.scratch.data))
		return 0;
	drop_unreachable(&layer->vfs);
	return orphans_remove_leftovers(&layer->vfs);
}
