#include "writer/other_names.h"

#include "base/path.h"
#include "writer/identity.h"

static void note_file(struct other_names *names, const char *path, uint64_t inode)
{
	const struct file_id key = {.inode = inode};

	if (id_map_get(&names->paths, key) != names)
		return;
	text_list_add(&names->owned, text_copy(path));
	id_map_put(&names->paths, key, names->owned.items[names->owned.count - 1]);
}

/* Until a wanted inode is found, the map has `names` itself for it. */
static void search(struct other_names *names, const struct plan *applied)
{
	scoped_walker walker = WALKER_NONE;
	scoped_list directories = {0};

	for_each_step(step, applied) {
		if (step->had_other_names)
			id_map_put(&names->paths, (struct file_id){.inode = step->expected.inode},
				   names);
	}
	text_list_add(&directories, text_copy(applied->target));
	for (size_t next = 0; next < directories.count && names->owned.count < names->paths.count;
	     next++) {
		scoped_list listed = {0};

		walker_list(&walker, directories.items[next], &listed);
		for (size_t i = 0; i < listed.count; i++) {
			scoped_free char *path =
				path_join(directories.items[next], listed.items[i]);
			struct statx status;

			walker_stat(&walker, path, &status);
			if (S_ISDIR(status.stx_mode))
				text_list_add(&directories, move_pointer(&path));
			else if (status.stx_mode)
				note_file(names, path, status.stx_ino);
		}
	}
}

static uint64_t fingerprint_of(const char *path)
{
	scoped_walker walker = WALKER_NONE;
	struct path_at at;

	return walker_find(&walker, path, &at) == 0 ? fingerprint_at(at) : 0;
}

const char *other_names_find(struct other_names *names, const struct plan *applied,
			     const struct step *step, const char *copy)
{
	if (!names->is_searched)
		search(names, applied);
	names->is_searched = true;

	const void *path =
		id_map_get(&names->paths, (struct file_id){.inode = step->expected.inode});

	if (!path || path == names)
		return NULL;

	const uint64_t fingerprint = fingerprint_of(copy);

	return fingerprint && fingerprint == fingerprint_of(path) ? path : NULL;
}

void other_names_free(struct other_names *names)
{
	id_map_free(&names->paths);
	text_list_free(&names->owned);
}
