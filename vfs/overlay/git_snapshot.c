#include "vfs/overlay/git_snapshot.h"

#include <poll.h>

#include "vfs/lower/attributes.h"
#include "vfs/lower/freshness.h"
#include "vfs/lower/git_directory.h"
#include "vfs/lower/listing.h"
#include "vfs/lower/lookup.h"
#include "vfs/overlay/change.h"
#include "vfs/overlay/copy_up.h"
#include "vfs/overlay/git_commands.h"
#include "vfs/overlay/unchanged_copies.h"
#include "vfs/tree/lookup_cache.h"

enum {
	DEEPEST = 32,
	/* Git writes the index and the branch one after the other, with no lock in between. */
	SETTLE_MS = 20,
	/* A lock that stays longer is a leftover, or is of a commit that awaits its editor. */
	MOST_WAITS = 50,
	MOST_PASSES = 2 * MOST_WAITS,
};

/* One pass over the files. They are of one moment once a pass finds nothing left to copy. */
struct pass {
	bool has_copied;
	bool host_is_busy;
	VECTOR(struct node *) git_dirs;
};

enum place {
	IN_GIT_DIRECTORY,
	IN_WORKTREES, /* the directory that holds the git directories of linked worktrees */
	IN_STATE,     /* such as refs/ */
};

static struct lock taking = LOCK_INIT(LOCK_GIT_SNAPSHOT);

static int copy_file(struct pass *pass, struct node *node)
{
	const struct node_state state = node_state(node);
	const struct timespec now = file_time_now();
	const int64_t age_ms = (now.tv_sec - state.attr.ctime.tv_sec) * 1000 +
			       (now.tv_nsec - state.attr.ctime.tv_nsec) / 1000000;

	if (state.source != SOURCE_HOST)
		return 0;
	pass->has_copied = true;
	pass->host_is_busy |= age_ms >= 0 && age_ms < SETTLE_MS;

	const int err = copy_up(node, COPY_CONTENT_IF_READABLE);

	return err == -ESTALE ? 0 : err;
}

/* Its record keeps a directory in sight when the host's is hidden, also if it is empty. */
static int record_directory(struct node *directory, bool is_git_directory)
{
	scoped_change(change);
	struct node_state *state = change_state(&change, directory);

	state->own_times = true;
	state->has_git_snapshot = is_git_directory;
	return change_commit(&change);
}

/* NOLINTBEGIN(misc-no-recursion): DEEPEST bounds it. */
static int copy_directory(struct pass *pass, struct node *directory, enum place place,
			  unsigned depth);

static int copy_name(struct pass *pass, struct node *parent, const char *name, enum place place,
		     unsigned depth)
{
	const bool is_worktrees = place == IN_GIT_DIRECTORY && text_equal(name, "worktrees");
	struct entry *entry;
	struct node *node;

	if (place == IN_GIT_DIRECTORY && !is_worktrees && !git_is_state_name(name))
		return 0;

	int err = lookup_name(parent, name, false, &entry, &node);

	if (err == 0 && unchanged_copy_drop(entry)) {
		pass->has_copied = true;
		return 0;
	}
	if (err < 0 || !node || entry->changed)
		return err;
	if (!node->directory && git_is_lock_name(name))
		pass->host_is_busy = true;
	else if (!node->directory && place != IN_WORKTREES)
		return copy_file(pass, node);
	else if (node->directory && depth < DEEPEST)
		return copy_directory(pass, node,
				      is_worktrees	      ? IN_WORKTREES
				      : place == IN_WORKTREES ? IN_GIT_DIRECTORY
							      : IN_STATE,
				      depth + 1);
	return 0;
}

static int copy_directory(struct pass *pass, struct node *directory, enum place place,
			  unsigned depth)
{
	scoped_writer names = {0};
	int err = 0;

	if (directory->directory->has_git_snapshot)
		return 0;
	if (place == IN_GIT_DIRECTORY && !vector_push(&pass->git_dirs, directory))
		return -ENOMEM;
	freshness_expire_directory(directory);
	if (place == IN_STATE && !node_state(directory).own_times)
		err = record_directory(directory, false);
	if (err == 0)
		err = listing_visit(directory, (struct name_visitor){listing_store, &names});
	for (struct wire_reader in = {names.data, names.size, false}; in.left > 0 && err == 0;) {
		struct dir_name found;

		listing_load(&in, &found);
		err = copy_name(pass, directory, found.name, place, depth);
	}
	return err == -ENOENT ? 0 : err;
}
/* NOLINTEND(misc-no-recursion) */

static int mark(const struct pass *pass)
{
	vector_for_each(git_dir, &pass->git_dirs) {
		const int err = record_directory(*git_dir, true);

		if (err < 0)
			return err;
		freshness_expire_directory(*git_dir);
	}
	return 1;
}

static int take(struct node *repository)
{
	vfs.guests.going_slow();
	for (unsigned passes = 1;; passes++) {
		struct pass pass = {0};
		int result = copy_directory(&pass, repository, IN_GIT_DIRECTORY, 0);
		const bool waits = pass.host_is_busy && passes < MOST_WAITS;

		if (result == 0 && !waits && (!pass.has_copied || passes == MOST_PASSES))
			result = mark(&pass);
		vector_clear(&pass.git_dirs);
		if (result != 0)
			return result;
		if (waits)
			poll(NULL, 0, SETTLE_MS);
	}
}

/* Linked worktrees share their repository's refs, so one snapshot has them all. */
static struct node *repository_of(struct node *git_dir)
{
	struct node *above = node_parent(git_dir);
	const struct entry *name = above->origin;

	return name && text_equal(name->name, "worktrees") &&
			       name->parent->mount->kind == MOUNT_TARGET &&
			       !name->parent->directory->has_git_snapshot
		       ? name->parent
		       : git_dir;
}

static bool only_refreshes(const struct vfs_caller *caller, const struct entry *entry)
{
	const enum vfs_git_role role = vfs.guests.git_role(caller->tid);

	return (role == VFS_GIT_STATUS || role == VFS_GIT_REFRESH) &&
	       (text_equal(entry->name, "index") || text_equal(entry->name, "index.lock"));
}

/* A directory that a guest removes there would hide objects that the host's later refs need. */
static struct node *git_directory_around_objects(const struct entry *entry)
{
	const struct entry *objects = entry->parent->origin;

	return objects && strlen(entry->name) == 2 && text_equal(objects->name, "objects") &&
			       objects->parent->mount->kind == MOUNT_TARGET &&
			       is_git_directory(objects->parent)
		       ? objects->parent
		       : NULL;
}

int git_snapshot_before_change(const struct vfs_caller *caller, struct entry *entry)
{
	struct node *git_dir = git_directory_of(entry);

	git_commands_note(caller->tid);
	if (!git_dir)
		git_dir = git_directory_around_objects(entry);
	if (!git_dir || git_dir->directory->has_git_snapshot || git_dir->mount->read_only ||
	    only_refreshes(caller, entry))
		return 0;

	scoped_lock(&taking);
	return take(repository_of(git_dir));
}

bool git_snapshot_is_objects_directory(const struct entry *entry)
{
	return git_directory_around_objects(entry) && entry_shows_host(entry);
}

static bool give_free_name(struct entry *entry, struct node *directory)
{
	scoped_lock(&entry->parent->directory->lock);
	if (entry->node || entry->changed || entry->anchor)
		return false;
	cache_note_change(entry);
	entry->node = directory;
	directory_keep_visible(directory);
	return true;
}

int git_snapshot_make_objects_directory(struct entry *entry)
{
	if (!git_snapshot_is_objects_directory(entry))
		return 0;

	scoped_change(change);
	struct node *directory = node_create_host(entry, S_IFDIR, NULL);

	if (!directory)
		return -ENOMEM;
	attributes_lose_directory(directory);
	attributes_inherit(directory, entry->parent);
	if (!give_free_name(entry, directory))
		return 0;
	change_directory(&change, directory, 0);

	const int err = change_commit(&change);

	return err < 0 ? err : 1;
}
