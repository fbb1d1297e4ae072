#include "state/checkpoint.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/directory.h"
#include "base/path.h"
#include "base/replace.h"
#include "cli/name.h"
#include "cli/suggest.h"
#include "layer/edit.h"
#include "layer/frozen_place.h"
#include "layer/layer.h"
#include "layer/relocate.h"
#include "layer/restore.h"
#include "layer/save.h"
#include "state/branch.h"
#include "state/catalog.h"
#include "state/pause_client.h"

#define DIRECTORY_NAME "checkpoints"
#define NOTE_NAME "checkpoint"
/* No label starts with a dot. */
#define UNFINISHED_NAME ".new"

enum {
	MOST_NOTE_BYTES = 4096
};

static bool read_note(struct host_fd all, const char *label, struct checkpoint *out)
{
	scoped_free char *path = path_join(label, NOTE_NAME);
	scoped_free char *bytes = NULL;
	scoped_fd file = HOST_FD_NONE;

	if (!name_is_valid(label) || host_fd_open_at(all, path, O_RDONLY | O_NOFOLLOW, &file) < 0)
		return false;

	const ssize_t size = host_fd_read_all(file, MOST_NOTE_BYTES, &bytes);
	struct wire_reader in = {(const uint8_t *)bytes, (size_t)MAX(size, 0), false};

	out->created.tv_sec = (time_t)wire_get_u64(&in);
	out->created.tv_nsec = wire_get_u32(&in);
	out->is_automatic = wire_get_u8(&in);
	return true;
}

static int write_note(struct host_fd directory, const struct checkpoint *checkpoint)
{
	scoped_writer out = {0};

	wire_put_u64(&out, (uint64_t)checkpoint->created.tv_sec);
	wire_put_u32(&out, (uint32_t)checkpoint->created.tv_nsec);
	wire_put_u8(&out, checkpoint->is_automatic);
	return out.failed ? -ENOMEM : file_replace(directory, NOTE_NAME, out.data, out.size, true);
}

static int compare_times(const void *left, const void *right)
{
	const struct timespec first = ((const struct checkpoint *)left)->created;
	const struct timespec second = ((const struct checkpoint *)right)->created;

	return later_time(first, second) - later_time(second, first);
}

void checkpoints_list(const struct sandbox *sandbox, struct checkpoints *out)
{
	scoped_fd all = HOST_FD_NONE;
	scoped_list labels = {0};

	if (directory_open(sandbox->directory, DIRECTORY_NAME, &all) == 0)
		directory_list(all, &labels);
	for (size_t i = 0; i < labels.count; i++) {
		struct checkpoint found = {0};

		if (!read_note(all, labels.items[i], &found))
			continue;
		found.label = text_copy(labels.items[i]);
		if (!vector_push(out, found))
			must_have(NULL);
	}
	if (out->count > 1)
		qsort(out->items, out->count, sizeof(struct checkpoint), compare_times);
}

void checkpoints_free(struct checkpoints *checkpoints)
{
	vector_for_each(checkpoint, checkpoints)
		free(checkpoint->label);
	vector_clear(checkpoints);
}

const struct checkpoint *checkpoints_find(const struct checkpoints *checkpoints, const char *label)
{
	vector_for_each(checkpoint, checkpoints) {
		if (text_equal(checkpoint->label, label))
			return checkpoint;
	}
	return NULL;
}

size_t checkpoints_count(const struct sandbox *sandbox)
{
	scoped_checkpoints checkpoints = {0};

	checkpoints_list(sandbox, &checkpoints);
	return checkpoints.count;
}

char *checkpoint_path(const struct sandbox *sandbox, const char *label)
{
	return text_format("%s/" DIRECTORY_NAME "/%s", sandbox->path, label);
}

static int open_directory(const struct sandbox *sandbox, const char *label, struct host_fd *out)
{
	scoped_fd all = HOST_FD_NONE;
	const int err = directory_open(sandbox->directory, DIRECTORY_NAME, &all);

	return err < 0 ? err : directory_open(all, label, out);
}

/* The bytes of the files in this frozen layer that were not seen before. Layers share files. */
static uint64_t measure_new_files(struct host_fd branch, uint64_t id, struct id_map *seen)
{
	scoped_fd frozen = HOST_FD_NONE;
	scoped_list names = {0};
	uint64_t bytes = 0;

	if (id && frozen_locate(branch, id, &frozen) > 0)
		directory_list(frozen, &names);
	for (size_t i = 0; i < names.count; i++) {
		struct statx status;

		if (stat_name(frozen, names.items[i], &status) == 0 &&
		    !id_map_get(seen, file_id_of(&status)) &&
		    id_map_put(seen, file_id_of(&status), seen) == 0)
			bytes += status.stx_blocks * S_BLKSIZE;
	}
	return bytes;
}

/* What the sandbox has frozen itself is left out, and is listed only if there is another layer. */
uint64_t checkpoints_measure(const struct sandbox *sandbox)
{
	__attribute__((cleanup(id_map_free))) struct id_map layers = {0};
	__attribute__((cleanup(id_map_free))) struct id_map files = {0};
	const uint64_t own_layer = frozen_below(sandbox->directory).id;
	scoped_checkpoints checkpoints = {0};
	uint64_t bytes = 0;

	checkpoints_list(sandbox, &checkpoints);
	vector_for_each(checkpoint, &checkpoints) {
		scoped_fd directory = HOST_FD_NONE;

		if (open_directory(sandbox, checkpoint->label, &directory) < 0)
			continue;

		const struct file_id layer = {.inode = frozen_below(directory).id};

		bytes += branch_measure_live(directory);
		if (layer.inode == 0 || layer.inode == own_layer || id_map_get(&layers, layer))
			continue;
		if (layers.count == 0)
			measure_new_files(sandbox->directory, own_layer, &files);
		id_map_put(&layers, layer, &layers);
		bytes += measure_new_files(directory, layer.inode, &files);
	}
	return bytes;
}

int checkpoint_check(const struct sandbox *sandbox, const char *label, struct problem *problem)
{
	scoped_checkpoints checkpoints = {0};
	struct suggestion suggestion = {.typed = label};

	checkpoints_list(sandbox, &checkpoints);
	if (checkpoints_find(&checkpoints, label))
		return 0;
	vector_for_each(checkpoint, &checkpoints)
		suggestion_offer(&suggestion, checkpoint->label);
	if (suggestion.best)
		return problem_set(problem, -ESRCH,
				   "sandbox %s has no checkpoint '%s'; did you mean %s?",
				   sandbox->name, label, suggestion.best);
	return problem_set(problem, -ESRCH,
			   "sandbox %s has no checkpoint '%s'; see 'cordon checkpoint %s --list'",
			   sandbox->name, label, sandbox->name);
}

/* The sandbox may have followed its project since; see retarget.h. */
static int follow_target(struct layer *layer, const struct info *then, const struct info *now)
{
	if (!then->target || !now->target)
		return 0;

	scoped_free char *target = text_copy(then->target);
	int err = 0;

	if (then->repository && now->repository) {
		err = layer_relocate(layer, then->repository, now->repository);
		if (path_within(target, then->repository))
			text_replace(&target, text_format("%s%s", now->repository,
							  target + strlen(then->repository)));
	}
	text_replace(&layer->target, text_copy(now->target));
	return err < 0 ? err : layer_relocate(layer, target, now->target);
}

static int refuse_unreadable(const struct sandbox *sandbox, const char *label, int err,
			     struct problem *problem)
{
	if (err == -EPROTONOSUPPORT)
		return catalog_explain(sandbox, err, problem);
	if (err == -EEXIST)
		return problem_set(
			problem, err,
			"checkpoint %s has files of its own where the project is now; move "
			"the project somewhere else",
			label);
	return problem_set(
		problem, -EIO,
		"cannot read checkpoint %s of sandbox %s: %s; choose another, and remove this "
		"one with 'cordon checkpoint %s %s --delete'",
		label, sandbox->name,
		err == -EBADMSG || err == -ENOENT ? "it is damaged" : strerror(-err), sandbox->name,
		label);
}

int checkpoint_open_layer(const struct sandbox *sandbox, const char *label, struct layer **out,
			  struct problem *problem)
{
	__attribute__((cleanup(info_free))) struct info then = {0};
	scoped_fd directory = HOST_FD_NONE;
	scoped_layer layer = NULL;
	int err = checkpoint_check(sandbox, label, problem);

	if (err < 0)
		return err;
	err = open_directory(sandbox, label, &directory);
	if (err == 0)
		err = info_read(directory, &then);
	if (err == 0)
		err = layer_open(directory, &layer);
	if (err == 0)
		err = follow_target(layer, &then, &sandbox->info);
	if (err < 0)
		return refuse_unreadable(sandbox, label, err, problem);
	*out = move_pointer(&layer);
	return 0;
}

/* Removes what interrupted commands have left. */
static void sweep(const struct state *state, struct host_fd all)
{
	scoped_list names = {0};
	bool has_removed = false;

	directory_list(all, &names);
	for (size_t i = 0; i < names.count; i++) {
		scoped_free char *note = path_join(names.items[i], NOTE_NAME);

		if (text_equal(names.items[i], UNFINISHED_NAME) ||
		    (faccessat(all.raw, note, F_OK, 0) < 0 && errno == ENOENT))
			has_removed |= directory_remove(all, names.items[i]) == 0;
	}
	if (has_removed)
		branch_free_unused(state);
}

static int give_label(struct host_fd all, const char *label)
{
	if (renameat(all.raw, UNFINISHED_NAME, all.raw, label) < 0 &&
	    ((errno != ENOTEMPTY && errno != EEXIST) ||
	     renameat2(all.raw, UNFINISHED_NAME, all.raw, label, RENAME_EXCHANGE) < 0))
		return last_error();
	return (int)checked(fsync(all.raw));
}

int checkpoint_make(const struct state *state, struct sandbox *sandbox,
		    const struct checkpoint *checkpoint, struct problem *problem)
{
	scoped_fd all = HOST_FD_NONE;
	scoped_fd directory = HOST_FD_NONE;
	int err = directory_make(sandbox->directory, DIRECTORY_NAME, &all);

	if (err == 0) {
		sweep(state, all);
		err = directory_make(all, UNFINISHED_NAME, &directory);
	}
	if (err == 0)
		err = branch_make(state, sandbox, directory, BRANCH_DURABLE);
	if (err == 0)
		err = write_note(directory, checkpoint);
	if (err == 0)
		err = give_label(all, checkpoint->label);
	if (err == 0)
		err = (int)checked(fsync(sandbox->directory.raw));
	if (host_fd_valid(all))
		sweep(state, all);
	if (err == 0) {
		utimensat(sandbox->directory.raw, "info", NULL, 0); /* it counts as used */
		return 0;
	}
	if (err == -EBADMSG || err == -EPROTONOSUPPORT)
		return catalog_explain(sandbox, err, problem);
	return problem_set(problem, err, "cannot make checkpoint %s of sandbox %s: %s; %s",
			   checkpoint->label, sandbox->name, strerror(-err),
			   err == -EINVAL
				   ? "this file system cannot replace one, so --delete it first"
				   : "make room on the disk, or delete other checkpoints");
}

int checkpoint_remove(const struct state *state, const struct sandbox *sandbox, const char *label)
{
	scoped_fd all = HOST_FD_NONE;
	scoped_fd directory = HOST_FD_NONE;
	int err = directory_open(sandbox->directory, DIRECTORY_NAME, &all);

	if (err == 0)
		err = directory_open(all, label, &directory);
	if (err == 0)
		err = (int)checked(unlinkat(directory.raw, NOTE_NAME, 0));
	if (err < 0)
		return err;
	fsync(directory.raw); /* or a power cut could bring back a checkpoint that lacks files */
	sweep(state, all);
	return 0;
}

static int open_to_edit(struct sandbox *sandbox, struct layer **out)
{
	int err = layer_open(sandbox->directory, out);

	if (err == 0 && !host_fd_valid((*out)->scratch.data))
		err = directory_make(sandbox->directory, SCRATCH_DIRECTORY, &(*out)->scratch.data);
	if (err < 0)
		return err;
	if (!(*out)->target)
		(*out)->target = text_copy(sandbox->info.target ?: "");
	if (sandbox_is_paused(sandbox))
		(*out)->last_id = MAX((*out)->last_id, sandbox->pause.first_id - 1);
	return 0;
}

int checkpoint_restore(const struct sandbox *sandbox, const char *label, struct sandbox *into,
		       struct problem *problem)
{
	const struct info *info = &into->info;
	const struct restore_options options = {
		.left_alone = info->home ? info->unsaved_home ?: info->guest_home : NULL,
		.apart = &info->apart};
	scoped_layer wanted = NULL;
	scoped_layer layer = NULL;
	int err = checkpoint_open_layer(sandbox, label, &wanted, problem);

	if (err < 0)
		return err;
	err = open_to_edit(into, &layer);
	if (err < 0)
		return catalog_explain(sandbox, err, problem);
	sandbox_note_other_files(into);
	err = layer_restore(layer, wanted, &options);
	if (err < 0)
		layer_abandon_edits(layer);
	if (err == -ENOENT || err == -ELOOP)
		return refuse_unreadable(sandbox, label, -EBADMSG, problem);
	if (err == 0)
		err = layer_save(layer, into->directory);
	if (err < 0)
		return problem_set(
			problem, err,
			"cannot bring back checkpoint %s of sandbox %s: %s; make room on the "
			"disk, and try again",
			label, sandbox->name, strerror(-err));
	layer_tidy(layer); /* what this leaves, the next run removes */
	return 0;
}
