#include "state/branch.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/directory.h"
#include "base/scoped.h"
#include "layer/frozen_place.h"
#include "layer/layer.h"
#include "layer/recovery.h"
#include "layer/save.h"
#include "state/freezing.h"
#include "state/frozen_store.h"

enum {
	FEW_FILES = 32
};

/* A backing file's times are those that guests see, so they are copied and left undisturbed. */
static int copy_file(struct host_fd from, struct host_fd to, const char *name)
{
	scoped_fd source = HOST_FD_NONE;
	scoped_scratch_file copy = {HOST_FD_NONE};
	struct stat status;
	int err = host_fd_open_at(from, name, O_RDONLY | O_NOFOLLOW | O_NOATIME, &source);

	/* The flag is for the owner, and some file systems give every file to somebody else. */
	if (err == -EPERM)
		err = host_fd_open_at(from, name, O_RDONLY | O_NOFOLLOW, &source);
	if (err == 0)
		err = (int)checked(fstat(source.raw, &status));
	if (err == 0)
		err = host_fd_open_at(to, name, O_WRONLY | O_CREAT | O_EXCL, &copy.fd);
	if (err != 0)
		return err;

	const off_t written = scratch_fill(copy, source, status.st_size);

	if (written < 0)
		return (int)written;
	return (int)checked(
		futimens(copy.fd.raw, (struct timespec[]){status.st_atim, status.st_mtim}));
}

static bool is_inherited(const char *name)
{
	return !strstr(name, ".new") && (text_starts(name, "info") || text_starts(name, "damage") ||
					 text_equal(name, "home.saved"));
}

static int copy_notes(struct host_fd from, struct host_fd to)
{
	scoped_list names = {0};
	int err = directory_list(from, &names);

	for (size_t i = 0; i < names.count && err == 0; i++) {
		if (is_inherited(names.items[i]))
			err = copy_file(from, to, names.items[i]);
	}
	return err;
}

/* A file that is missing is a leftover that has gone, or damage that the branch shares. */
static int copy_unless_frozen(const struct layer *layer, uint64_t number, struct scratch to,
			      struct backing_list *copied)
{
	const struct scratch_file_name name = scratch_name_text(scratch_content(number));

	if (number == 0 || layer_has_frozen_file(layer, number))
		return 0;

	const int err = copy_file(layer->scratch.data, to.data, name.text);

	if (err == 0)
		vector_push(copied, number);
	return err == -ENOENT || err == -EEXIST ? 0 : err;
}

static int copy_content(const struct layer *layer, struct scratch to, struct backing_list *copied)
{
	int err = 0;

	for_each_layer_node(node, layer) {
		if (err == 0 && (node->names > 0 || node->unseen_names > 0))
			err = copy_unless_frozen(layer, node->state.backing, to, copied);
		for_each_layer_entry(entry, node) {
			if (err == 0 && entry->baseline)
				err = copy_unless_frozen(layer, entry->baseline->content, to,
							 copied);
		}
	}
	return err;
}

/* The mark is true by the time that the branch counts, because its maker syncs it first. */
static int copy_journal(struct host_fd from, const struct layer *layer, struct host_fd to,
			bool adds_mark)
{
	scoped_fd file = HOST_FD_NONE;
	scoped_writer mark = {0};
	const int err = copy_file(from, to, JOURNAL_NAME)
				?: host_fd_open_at(to, JOURNAL_NAME, O_WRONLY | O_APPEND, &file)
				?: (int)checked(ftruncate(file.raw, (off_t)layer->journal_size));

	if (err < 0 || !adds_mark)
		return err;
	recovery_put_mark(&mark);
	return mark.failed ? -ENOMEM : host_fd_write_all(file, mark.data, mark.size);
}

static int copy_layer(struct host_fd from, const struct layer *layer, struct host_fd to,
		      enum branch_kind kind)
{
	scoped_vector struct backing_list copied = {0};
	scoped_fd data = HOST_FD_NONE;
	int err = directory_make(to, SCRATCH_DIRECTORY, &data);
	const struct scratch scratch = {data, HOST_FD_NONE};

	if (err == 0 && layer->frozen.id)
		err = frozen_share(from, layer->frozen.id, to);
	if (err == 0 && layer->target)
		err = copy_content(layer, scratch, &copied)
			      ?: copy_journal(from, layer, to, kind == BRANCH_DURABLE);
	if (err < 0 || kind != BRANCH_DURABLE)
		return err;
	/* One call for the whole file system is faster than many for single files. */
	if (copied.count > FEW_FILES)
		return (int)checked(syncfs(to.raw));
	return scratch_sync_sandbox(scratch) ?: scratch_sync_files(scratch, &copied);
}

/* What a power cut has lost can be told only from the files themselves, and not from copies. */
static int store_recovered(struct host_fd sandbox)
{
	scoped_layer layer = NULL;
	const int err = layer_open(sandbox, &layer);

	return err < 0 || !layer->target ? err : layer_save(layer, sandbox);
}

int branch_make(const struct state *state, struct sandbox *from, struct host_fd to,
		enum branch_kind kind)
{
	scoped_layer layer = NULL;
	int err = layer_open_live(from->directory, NULL, &layer);

	if (err == 0 && layer->is_recovered) {
		layer_close(&layer);
		err = store_recovered(from->directory)
			      ?: layer_open_live(from->directory, NULL, &layer);
	}
	if (err == 0 && freeze_before_branch(state, from, layer)) {
		layer_close(&layer);
		err = layer_open_live(from->directory, NULL, &layer);
	}
	if (err != 0)
		return err;
	return copy_notes(from->directory, to) ?: copy_layer(from->directory, layer, to, kind);
}

static uint64_t bytes_of(struct host_fd directory, const char *name)
{
	struct statx status;

	return stat_name(directory, name, &status) == 0 ? status.stx_blocks * S_BLKSIZE : 0;
}

/* A running sandbox keeps its names for the files that it has frozen. */
static uint64_t bytes_of_own_files(struct host_fd directory, struct host_fd frozen)
{
	scoped_fd data = HOST_FD_NONE;
	scoped_list names = {0};
	uint64_t bytes = 0;

	if (directory_open(directory, SCRATCH_DIRECTORY, &data) == 0)
		directory_list(data, &names);
	for (size_t i = 0; i < names.count; i++) {
		if (!host_fd_valid(frozen) || faccessat(frozen.raw, names.items[i], F_OK, 0) < 0)
			bytes += bytes_of(data, names.items[i]);
	}
	return bytes;
}

uint64_t branch_measure_live(struct host_fd directory)
{
	const uint64_t id = frozen_below(directory).id;
	scoped_fd frozen = HOST_FD_NONE;

	if (id)
		frozen_locate(directory, id, &frozen);
	return bytes_of(directory, JOURNAL_NAME) + bytes_of_own_files(directory, frozen);
}

struct branch_sizes branch_measure(struct host_fd directory)
{
	const struct frozen_layer layer = frozen_below(directory);
	struct branch_sizes sizes = {0};
	scoped_fd frozen = HOST_FD_NONE;
	struct statx index;

	/* The layer's own directory has one of the index's names. */
	if (layer.id && frozen_locate(directory, layer.id, &frozen) > 0 &&
	    stat_name(frozen, FROZEN_INDEX, &index) == 0)
		*(index.stx_nlink == 2 ? &sizes.own : &sizes.shared) =
			layer.bytes + index.stx_blocks * S_BLKSIZE;
	sizes.own += branch_measure_live(directory);
	return sizes;
}

void branch_free_unused(const struct state *state)
{
	frozen_sweep(state->directory);
}
