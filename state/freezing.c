#include "state/freezing.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/directory.h"
#include "cli/say.h"
#include "layer/freeze.h"
#include "layer/frozen_place.h"
#include "layer/layer.h"
#include "state/frozen_store.h"
#include "state/pause_client.h"
#include "state/review_client.h"

/* A new file takes three records, and each takes some microseconds to replay. */
enum {
	MOST_RECORDS = 3000,
	LEAST_RECORDS_TO_SHARE = 100,
	LEAST_BYTES_TO_SHARE = 256 << 10,
	BYTES_PER_LINK = 256, /* a branch may copy that much for each file that it spares a link */
	LEAST_WASTED_BYTES = 16 << 20,
	LARGEST_DATA_DIRECTORY = 64 << 10,
	LEAST_BYTES_OF_RECORD = 20,
};

/* The tests freeze at every chance. */
static bool is_forced(void)
{
	return getenv("CORDON_TEST_FREEZE") != NULL;
}

static uint64_t records_since(const struct layer *layer)
{
	return layer->live_records - MIN(layer->live_records, layer->frozen.live_records);
}

static bool is_alive(const struct layer_node *node)
{
	return node->names > 0 || node->unseen_names > 0;
}

/* Whether much of the frozen layer is files that the sandbox has removed or replaced. */
static bool wastes_room(const struct layer *layer)
{
	uint64_t used = layer->unread_bytes;

	for_each_layer_node(node, layer) {
		if (node->state.is_frozen && is_alive(node))
			used += node->state.attr.blocks * S_BLKSIZE;
	}
	return layer->frozen.bytes > used + MAX(LEAST_WASTED_BYTES, used / 4);
}

/* Each run lists it, and on some file systems a directory never shrinks. */
static bool has_large_data_directory(const struct sandbox *sandbox)
{
	struct statx status;

	return stat_name(sandbox->directory, SCRATCH_DIRECTORY, &status) == 0 &&
	       status.stx_size > LARGEST_DATA_DIRECTORY;
}

/* Puts an empty `data/` in the place of one that holds nothing but frozen files and leftovers. */
static void empty_data(const struct sandbox *sandbox, const struct layer *layer)
{
	const struct host_fd directory = sandbox->directory;
	scoped_fd fresh = HOST_FD_NONE;

	for_each_layer_node(node, layer) {
		if (node->is_reachable && state_has_own_content(node->state))
			return;
	}
	if (directory_clear(layer->scratch.data) == 0 &&
	    directory_make(directory, SCRATCH_DIRECTORY ".new", &fresh) == 0)
		renameat(directory.raw, SCRATCH_DIRECTORY ".new", directory.raw, SCRATCH_DIRECTORY);
}

/* A running sandbox keeps a name for each file that it has frozen. Only those are read-only. */
static void remove_former_links(struct host_fd data, struct host_fd frozen)
{
	scoped_list names = {0};
	struct statx status;

	directory_list(data, &names);
	for (size_t i = 0; i < names.count; i++) {
		const char *name = names.items[i];

		if (stat_name(frozen, name, &status) == -ENOENT &&
		    stat_name(data, name, &status) == 0 && status.stx_mode == (S_IFREG | S_IRUSR))
			unlinkat(data.raw, name, 0);
	}
}

static int freeze_whole(const struct state *state, const struct sandbox *sandbox)
{
	scoped_layer layer = NULL;
	scoped_fd directory = HOST_FD_NONE;
	uint64_t id;

	if (review_was_interrupted(sandbox))
		return 0;

	int err = layer_open(sandbox->directory, &layer);

	if (err != 0 || !layer->target)
		return err;
	err = frozen_create(state->directory, &id, &directory);
	if (err < 0)
		return err;

	const struct freezing freezing = {sandbox->directory, directory, id,
					  sandbox_is_paused(sandbox)};

	sandbox_note_same_files(sandbox);
	err = layer_freeze(layer, &freezing);
	if (err < 0)
		return err;
	if (freezing.is_running)
		remove_former_links(layer->scratch.data, directory);
	else
		empty_data(sandbox, layer);
	return 0;
}

static void say_failure(const struct state *state, const struct sandbox *sandbox, int err)
{
	const bool is_damaged = err == -EBADMSG || err == -ENOENT;
	scoped_free char *remedy =
		is_damaged ? text_format("'cordon diff %s' names what is lost", sandbox->name)
		: err == -ENOSPC || err == -EDQUOT
			? text_format("make room in '%s'", state->path)
			: text_copy("set CORDON_STATE_DIR to a local disk that has hard links");

	say("cannot freeze sandbox %s: %s, so it stays as it is, and is slower to start and to "
	    "fork; %s",
	    sandbox->name, is_damaged ? "it is damaged" : strerror(-err), remedy);
}

static void freeze(const struct state *state, const struct sandbox *sandbox, bool is_due)
{
	const int err = is_due ? freeze_whole(state, sandbox) : 0;

	if (err < 0)
		say_failure(state, sandbox, err);
	frozen_drop_stale_links(sandbox->directory);
	frozen_sweep(state->directory);
}

bool freezing_is_due(const struct sandbox *sandbox)
{
	scoped_layer layer = NULL;
	struct statx journal;

	if (stat_name(sandbox->directory, JOURNAL_NAME, &journal) != 0)
		return false;
	if (!frozen_below(sandbox->directory).id &&
	    journal.stx_size < (uint64_t)MOST_RECORDS * LEAST_BYTES_OF_RECORD)
		return false;
	return has_large_data_directory(sandbox) ||
	       (layer_open_live(sandbox->directory, NULL, &layer) == 0 &&
		(records_since(layer) > MOST_RECORDS || wastes_room(layer)));
}

/*
 * One without a name is seldom opened again. Saving a home writes the whole journal anew after each
 * run, which would undo the freezing.
 */
void freeze_after_run(const struct state *state, const struct sandbox *sandbox)
{
	const struct info *info = &sandbox->info;

	freeze(state, sandbox,
	       is_forced() || (info->named && !info->home && freezing_is_due(sandbox)));
}

static bool has_much_to_copy(const struct sandbox *sandbox, const struct layer *layer)
{
	const uint64_t most = LEAST_BYTES_TO_SHARE + layer->frozen.indexed_inodes * BYTES_PER_LINK;
	uint64_t bytes = 0;

	for_each_layer_node(node, layer) {
		const uint64_t backing = node->state.backing;
		struct statx status;

		if (state_has_own_content(node->state) && is_alive(node) &&
		    scratch_stat(layer->scratch, scratch_content(backing), &status) == 0 &&
		    !(sandbox_is_paused(sandbox) && layer_file_is_open(layer, backing)))
			bytes += status.stx_blocks * S_BLKSIZE;
	}
	return bytes > most;
}

bool freeze_before_branch(const struct state *state, const struct sandbox *sandbox,
			  const struct layer *layer)
{
	const uint64_t most =
		MIN(LEAST_RECORDS_TO_SHARE + layer->frozen.indexed_inodes / 64, MOST_RECORDS);
	const bool is_due = layer->target && (is_forced() || records_since(layer) > most ||
					      has_much_to_copy(sandbox, layer));

	if (is_due)
		freeze(state, sandbox, true);
	return is_due;
}
