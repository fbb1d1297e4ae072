#include "layer/layer.h"

#include <fcntl.h>
#include <sys/param.h>

#include "layer/end_note.h"
#include "layer/frozen_place.h"
#include "layer/load.h"
#include "layer/recovery.h"

enum {
	EXACT_ATTEMPTS = 16
};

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
	ssize_t size = host_fd_open_at(sandbox, JOURNAL_NAME, O_RDONLY | O_NOFOLLOW, &file);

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

int layer_open_frozen(struct layer *layer, struct host_fd sandbox)
{
	layer->frozen_levels = frozen_locate(sandbox, layer->frozen.id, &layer->scratch.frozen);
	return MIN(layer->frozen_levels, 0);
}

/*
 * Builds the tree from the first `*size` bytes. If a power cut has lost something that they need,
 * it lowers `*size` instead, and returns -EAGAIN.
 */
static int build(struct layer *layer, struct load_scope scope, const struct journal_file *journal,
		 size_t *size)
{
	size_t stopped_at;

	if (*size == 0)
		return 0;

	int err = layer_load(layer, scope, journal->bytes, *size, &stopped_at);

	if (err == -EBADMSG && journal->interruption == INTERRUPTION_POSSIBLE &&
	    stopped_at < *size && recovery_is_torn(journal->bytes, journal->size, stopped_at)) {
		*size = stopped_at;
		return -EAGAIN;
	}
	if (err == 0 && layer->frozen.id && (err = layer_open_frozen(layer, scope.sandbox)) < 0)
		return err == -ENOENT ? -EBADMSG : err;
	if (err == 0)
		err = scratch_open_directory(scope.sandbox, &layer->scratch);
	if (err == -ENOENT && journal->interruption == INTERRUPTION_POSSIBLE && !layer->last_mark) {
		*size = 0;
		return -EAGAIN;
	}
	if (err < 0 || journal->interruption == INTERRUPTION_NONE)
		return err == -ENOENT ? -EBADMSG : err;

	const size_t loss = recovery_first_loss(layer, journal->interruption, journal->written);

	if (loss == 0)
		return 0;
	*size = loss;
	return -EAGAIN;
}

/* An earlier cordon kept the record of a removed copy when it wrote a journal anew. */
static void forget_removed_copies(struct layer *layer)
{
	struct statx status;

	for_each_layer_node(node, layer) {
		if (node->has_only_unseen && node->state.backing &&
		    scratch_stat(layer->scratch, scratch_content(node->state.backing), &status) ==
			    -ENOENT) {
			node->has_only_unseen = false;
			node->unseen_names = 0;
		}
	}
}

static int open_within(struct load_scope scope, struct layer **out)
{
	const struct host_fd sandbox = scope.sandbox;
	scoped_layer layer = NULL;
	struct journal_file journal = {0};
	int err = read_journal(sandbox, &journal);
	UNUSED scoped_free char *owned = journal.bytes;
	size_t size = journal.size;

	if (err < 0)
		return err;
	if (end_note_shows_loss(sandbox) || (size == 0 && recovery_misses_journal(sandbox)))
		return -EBADMSG;
	/* The tree before a lost frame can need other files, which may be lost too. */
	for (size_t attempt = 0;; attempt++) {
		layer = layer_create();
		err = build(layer, scope, &journal, &size);
		if (err != -EAGAIN)
			break;

		/* Going back twice as far each time bounds the number of attempts. */
		const size_t step = attempt < EXACT_ATTEMPTS ? 0 : journal.size - size;
		const size_t synced = layer->last_mark + JOURNAL_FRAME_HEADER_BYTES;

		if (size > synced)
			size -= MIN(step, size - synced);
		layer_close(&layer);
	}
	if (err < 0)
		return err;
	forget_removed_copies(layer);
	layer->is_recovered = size < journal.size;
	if (journal.interruption == INTERRUPTION_POSSIBLE)
		layer->is_recovered |= recovery_drop_missing(layer);
	*out = move_pointer(&layer);
	return 0;
}

int layer_open(struct host_fd sandbox, struct layer **out)
{
	return open_within((struct load_scope){sandbox, false, NULL}, out);
}

int layer_open_live(struct host_fd sandbox, const struct text_list *paths, struct layer **out)
{
	return open_within((struct load_scope){sandbox, true, paths}, out);
}
