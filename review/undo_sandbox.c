#include "review/undo_sandbox.h"

#include <fcntl.h>
#include <string.h>

#include "base/directory.h"
#include "base/replace.h"
#include "layer/recovery.h"
#include "layer/save.h"
#include "state/catalog.h"

enum {
	LARGEST_INFO = 64 << 20
};

static int copy_info_file(struct host_fd from, const char *name, struct host_fd to)
{
	scoped_fd file = HOST_FD_NONE;
	scoped_free char *bytes = NULL;
	ssize_t size = host_fd_open_at(from, name, O_RDONLY, &file);

	if (size == 0)
		size = host_fd_read_all(file, LARGEST_INFO, &bytes);
	return size < 0 ? (int)size : file_replace(to, name, bytes, (size_t)size, true);
}

static int copy_info(const char *entry, struct host_fd sandbox)
{
	scoped_fd directory = HOST_FD_NONE;
	scoped_list names = {0};
	int err = host_fd_open(entry, O_RDONLY | O_DIRECTORY, &directory);

	if (err == 0)
		err = directory_list(directory, &names);
	for (size_t i = 0; i < names.count && err == 0; i++) {
		if (text_starts(names.items[i], "info"))
			err = copy_info_file(directory, names.items[i], sandbox);
	}
	return err;
}

/* Until the journal is there, it counts as never made. */
static int furnish(struct sandbox *sandbox, const char *entry)
{
	scoped_layer layer = layer_create();
	int err = directory_clear(sandbox->directory);

	if (err == 0)
		err = copy_info(entry, sandbox->directory);
	if (err == 0)
		err = catalog_read_info(sandbox);
	if (err == 0)
		err = recovery_note_mount(sandbox->directory);
	if (err == 0)
		err = directory_make(sandbox->directory, SCRATCH_DIRECTORY, &layer->scratch.data);
	if (err < 0)
		return err;
	info_note_home_saved(sandbox->directory, &sandbox->info);
	layer->target = text_copy_optional(sandbox->info.target);
	return layer_save(layer, sandbox->directory);
}

/* `name` is NULL if another project's sandbox has it now. */
static int claim(const struct state *state, const char *name, struct sandbox *out)
{
	int err = sandbox_create(state, false, name, out);

	if (err != -EEXIST)
		return err;
	err = sandbox_open(state, false, name, out);
	if (err == 0)
		err = sandbox_lock(out, true);
	return err == 0 && !sandbox_is_unused(out) ? -EEXIST : err;
}

static int remake(const struct state *state, const char *name, const char *entry, char **made,
		  struct problem *problem)
{
	scoped_sandbox sandbox = SANDBOX_NONE;
	int err = claim(state, name, &sandbox);

	if (err == 0 && (err = furnish(&sandbox, entry)) < 0)
		sandbox_remove(&sandbox);
	if (err == 0)
		*made = text_copy(sandbox.name);
	/* Another command has just made it, which is as good. */
	if (err == 0 || err == -EEXIST)
		return 0;
	return problem_set(problem, err, "cannot make a sandbox in '%s': %s; nothing was changed",
			   state->path, strerror(-err));
}

int undo_sandbox_open(const struct state *state, const char *entry, const struct plan *applied,
		      struct sandbox *out, bool *is_new, struct problem *problem)
{
	scoped_free char *made = NULL;
	const int found = catalog_peek(state, applied->sandbox, out);
	const bool is_others =
		found == 0 && !(out->info.target && text_equal(out->info.target, applied->target));
	const bool is_gone =
		found == -ENOENT || (found == 0 && !out->running && sandbox_is_unused(out));
	const int err = is_gone || is_others ? remake(state, is_others ? NULL : applied->sandbox,
						      entry, &made, problem)
					     : 0;

	*is_new = made != NULL;
	sandbox_close(out);
	return err < 0 ? err
		       : catalog_open(state, made ? made : applied->sandbox, CATALOG_CHANGE, out,
				      problem);
}
