#include "state/frozen_store.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/directory.h"
#include "base/path.h"
#include "base/readdir.h"
#include "base/replace.h"
#include "base/scoped.h"
#include "layer/frozen_place.h"
#include "layer/load.h"
#include "layer/parse.h"
#include "layer/scratch.h"
#include "state/branch.h"

enum {
	MOST_ATTEMPTS = 100
};

static int create_locked(struct host_fd layers, uint64_t *id, struct host_fd *out)
{
	scoped_fd directory = HOST_FD_NONE;

	if (getrandom(id, sizeof(*id), 0) < 0)
		return last_error();
	*id |= 1;

	const int err = directory_make(layers, decimal(*id).text, &directory)
				?: (int)checked(flock(directory.raw, LOCK_EX))
				?: (int)checked(faccessat(layers.raw, decimal(*id).text, F_OK, 0));

	if (err == 0)
		*out = host_fd_move(&directory);
	return err;
}

/* Until it is locked, the sweep of any other command may remove it. */
int frozen_create(struct host_fd state, uint64_t *id, struct host_fd *out)
{
	scoped_fd layers = HOST_FD_NONE;
	int err = directory_make(state, FROZEN_DIRECTORY, &layers);

	for (int attempt = 0; attempt < MOST_ATTEMPTS && host_fd_valid(layers); attempt++) {
		err = create_locked(layers, id, out);
		if (err != -ENOENT)
			break;
	}
	return err;
}

int frozen_hold(struct host_fd sandbox, struct host_fd *out)
{
	const uint64_t id = frozen_below(sandbox).id;
	const int result = id ? frozen_locate(sandbox, id, out) : 0;

	if (result <= 0)
		return result == -ENOENT ? -EBADMSG : result;
	return (int)checked(flock(out->raw, LOCK_SH));
}

/* A supervisor that is still dying shares the lock, so closing would not do. */
void frozen_release(struct host_fd *held)
{
	if (host_fd_valid(*held))
		flock(held->raw, LOCK_UN);
	host_fd_close(held);
}

static int copy_index(struct host_fd from, const char *name, struct host_fd to)
{
	scoped_fd source = HOST_FD_NONE;
	scoped_scratch_file copy = {HOST_FD_NONE};
	struct statx status;
	const int err = host_fd_open_at(from, name, O_RDONLY | O_NOFOLLOW, &source)
				?: stat_descriptor(source, &status)
				?: host_fd_open_at(to, name, O_WRONLY | O_CREAT | O_EXCL, &copy.fd);
	const off_t written = err != 0 ? err : scratch_fill(copy, source, (off_t)status.stx_size);

	return written < 0 ? (int)written : 0;
}

int frozen_share(struct host_fd from, uint64_t id, struct host_fd to)
{
	const struct frozen_link_name name = frozen_link_name(id);

	if (linkat(from.raw, name.text, to.raw, name.text, 0) == 0)
		return 0;
	return errno == EMLINK ? copy_index(from, name.text, to) : last_error();
}

static int note_first_record(void *self, const struct record *record)
{
	*(bool *)self = record->type == RECORD_TARGET;
	return -ECANCELED;
}

/* A damaged journal names no layer either, but its repair will need that. */
static bool stands_alone(struct host_fd sandbox)
{
	scoped_free char *bytes = NULL;
	const ssize_t size = file_read(sandbox, JOURNAL_NAME, JOURNAL_LIMIT, &bytes);
	bool is_alone = false;

	if (size > 0)
		journal_parse(&JOURNAL_NONE, bytes, (size_t)size, note_first_record, &is_alone);
	return is_alone;
}

void frozen_drop_stale_links(struct host_fd sandbox)
{
	const uint64_t current = frozen_below(sandbox).id;
	scoped_list names = {0};

	directory_list(sandbox, &names);
	for (size_t i = 0; i < names.count; i++) {
		const uint64_t id = frozen_id_of_link(names.items[i]);

		/* The journal that needed it must not come back after a power cut. */
		if (id && id != current && (current || stands_alone(sandbox)) &&
		    fsync(sandbox.raw) == 0)
			unlinkat(sandbox.raw, names.items[i], 0);
	}
}

struct search {
	struct host_fd directory;
	uint64_t id;
	int depth;
};

/* NOLINTBEGIN(misc-no-recursion): BRANCH_DEEPEST bounds it. */
static int find_link(void *self, const struct dir_name *found);

/* What cannot be read may hold a link. */
static bool has_link_below(struct search search, const char *name)
{
	scoped_fd directory = HOST_FD_NONE;
	const int err = directory_open(search.directory, name, &directory);

	if (err < 0)
		return err != -ENOENT && err != -ENOTDIR && err != -ELOOP;

	const int result = readdir_each(directory, find_link,
					&(struct search){directory, search.id, search.depth + 1});

	return result != 0 && result != -ENOENT;
}

static int find_link(void *self, const struct dir_name *found)
{
	const struct search *search = self;

	if (frozen_id_of_link(found->name) == search->id && found->type != DT_DIR)
		return 1;
	/* A sandbox or a checkpoint may have that name too, but not beside a journal. */
	if (text_equal(found->name, SCRATCH_DIRECTORY) && search->depth > 1 &&
	    faccessat(search->directory.raw, JOURNAL_NAME, F_OK, AT_SYMLINK_NOFOLLOW) == 0 &&
	    faccessat(search->directory.raw, SCRATCH_DIRECTORY "/info", F_OK, 0) < 0)
		return 0;
	return (found->type == DT_DIR || found->type == DT_UNKNOWN) &&
	       search->depth <= BRANCH_DEEPEST && has_link_below(*search, found->name);
}
/* NOLINTEND(misc-no-recursion) */

static bool is_linked(struct host_fd layers, const char *name)
{
	scoped_free char *index = path_join(name, FROZEN_INDEX);
	struct statx status;

	return stat_name(layers, index, &status) == 0 && status.stx_nlink > 1;
}

/*
 * A copy of the state directory may have made separate files of the links, so their names are
 * looked for too. A branch starts among the transient ones, and so those come first.
 */
static void remove_if_unused(struct host_fd state, struct host_fd layers, const char *name)
{
	const struct search search = {state, strtoull(name, NULL, 10), 0};
	scoped_fd layer = HOST_FD_NONE;

	if (search.id == 0 || is_linked(layers, name) || directory_open(layers, name, &layer) < 0 ||
	    flock(layer.raw, LOCK_EX | LOCK_NB) < 0 || is_linked(layers, name))
		return;
	if (!has_link_below(search, STATE_TRANSIENT) && !has_link_below(search, STATE_KEPT))
		directory_remove(layers, name);
}

void frozen_sweep(struct host_fd state)
{
	scoped_fd layers = HOST_FD_NONE;
	scoped_list names = {0};

	if (directory_open(state, FROZEN_DIRECTORY, &layers) == 0)
		directory_list(layers, &names);
	for (size_t i = 0; i < names.count; i++)
		remove_if_unused(state, layers, names.items[i]);
}
