/* The working directory, and reading directories. */
#include "vfs/calls/directory.h"

#include <dirent.h>

#include "vfs/api/stale_fds.h"
#include "vfs/calls/prefetch.h"
#include "vfs/lower/aliases.h"
#include "vfs/lower/git_directory.h"
#include "vfs/lower/listing.h"
#include "vfs/lower/lookup.h"
#include "vfs/lower/withhold.h"
#include "vfs/overlay/stand_ins.h"
#include "vfs/overlay/unchanged_copies.h"
#include "vfs/permission.h"
#include "vfs/resolve.h"
#include "vfs/tree/context.h"
#include "vfs/tree/lookup_cache.h"

int vfs_chdir(const struct vfs_caller *caller, struct vfs_path path)
{
	scoped_session();
	struct place place;
	int err = resolve_existing(caller, path, &place);

	if (err == 0)
		err = place.node && place.node->directory ? may_enter(place.node) : -ENOTDIR;
	if (err != 0)
		return err;
	context_set_cwd(caller->context, place.node);
	cache_note_move();
	return 0;
}

int vfs_getcwd(const struct vfs_caller *caller, char out[PATH_MAX])
{
	scoped_session();
	bool deleted;

	cache_note_cwd(caller);
	cache_note_way(caller->context->cwd);

	scoped_lock(&vfs.changes); /* no rename may tear the path */

	int length = node_path(caller->context->cwd, out, &deleted);

	return deleted ? -ENOENT : length;
}

enum vfs_git_role git_role_in(const struct vfs_caller *caller, const struct node *directory)
{
	return directory->mount->kind == MOUNT_TARGET ? vfs.guests.git_role(caller->tid)
						      : VFS_NOT_GIT;
}

/* Once committed, a copy without the secrets would replace the host's file at a checkout. */
static bool stands_in(struct entry *entry, struct node *node)
{
	uint64_t size;
	bool is_altered = node_state(node).source == SOURCE_HOST && withhold_alters(node, &size);

	lock_take(&entry->parent->directory->lock);
	is_altered |= entry->baseline && entry->baseline->altered;
	lock_release(&entry->parent->directory->lock);
	return is_altered && !git_directory_of(entry);
}

static bool is_withheld(struct node *directory, const char *name)
{
	struct entry *entry;
	struct node *node;

	if (lookup_child(directory, name, &entry, &node) < 0 || !node || node->type != S_IFREG)
		return false;
	if (node_state(node).source == SOURCE_HOST && withhold_await_links(node) > 0) {
		scoped_pin pin = {HOST_FD_NONE};
		struct statx status;

		lookup_pin_origin(node, &pin, &status); /* judges it again */
	}
	return node_state(node).withheld || node->lower.denied_copy || stands_in(entry, node);
}

static void drop_withheld(struct node *directory, struct wire_writer *names)
{
	struct wire_writer kept = {.failed = names->failed};

	for (struct wire_reader in = {names->data, names->size, false};
	     in.left > 0 && !kept.failed;) {
		struct dir_name found;

		listing_load(&in, &found);
		if ((found.type != DT_REG && found.type != DT_UNKNOWN) ||
		    strspn(found.name, ".") == strlen(found.name) ||
		    !is_withheld(directory, found.name))
			listing_store(&kept, &found);
	}
	wire_writer_free(names);
	*names = kept;
}

int directory_write_names(struct node *directory, struct wire_writer *names)
{
	lookup_revalidate(directory);
	unchanged_copies_drop_in(directory);
	if (node_state(directory).withheld)
		return -EACCES;
	listing_store(names, &(struct dir_name){".", directory->inode, DT_DIR});
	listing_store(names, &(struct dir_name){"..", node_parent(directory)->inode, DT_DIR});

	const int err = listing_visit(directory, (struct name_visitor){listing_store, names});

	if (err == 0)
		aliases_scan(directory, false);
	return err;
}

/* A snapshot, so that names which come and go during the reading disturb no others. */
static int take_snapshot(const struct vfs_caller *caller, struct stand_in *stand_in,
			 struct node *directory)
{
	scoped_writer names = {0};
	struct dir_name skipped;

	freshness_catch_up();

	const int err = directory_write_names(directory, &names);

	if (err < 0)
		return err;
	if (git_role_in(caller, directory) >= VFS_GIT)
		drop_withheld(directory, &names);
	stand_in->listing = names.failed ? NULL : blob_create(names.data, names.size);
	if (!stand_in->listing)
		return -ENOMEM;

	struct wire_reader in = {.next = names.data, .left = names.size};

	for (uint32_t i = 0; i < stand_in->position && in.left > 0; i++)
		listing_load(&in, &skipped);
	stand_in->offset = names.size - in.left;
	return 0;
}

static long read_snapshot(struct stand_in *stand_in, struct vfs_dirent_sink *sink)
{
	const struct blob *listing = stand_in->listing;
	struct wire_reader in = {listing->bytes + stand_in->offset,
				 listing->size - stand_in->offset, false};
	uint32_t position = stand_in->position;
	size_t left = in.left;

	while (left > 0) {
		struct dir_name found;

		listing_load(&in, &found);
		if (!sink->take(sink, &(struct vfs_dirent){found.inode,
							   VFS_POSITION_MARK | (position + 1),
							   found.type, found.name}))
			break;
		if (listing->size > PREFETCH_MOST_BYTES)
			prefetch_note_listed(stand_in->node, &found, position == 0);
		position++;
		left = in.left;
	}

	long result = sink->deliver(sink, left == 0);

	if (result < 0)
		return result;
	stand_in->position = position;
	stand_in->offset = listing->size - left;
	if (left == 0)
		stand_in_seek(stand_in, position, DESCRIPTOR_AT_END);
	return result;
}

static int find_open_directory(const struct vfs_caller *caller, int fd, struct descriptor *out)
{
	int err = descriptor_identify(caller->tid, fd, out);

	if (err < 0)
		return err;
	if (out->path_only)
		return -EBADF;
	return out->stand_in && out->node ? 0 : -ENOTDIR;
}

long vfs_read_directory(const struct vfs_caller *caller, int fd, struct vfs_dirent_sink *sink)
{
	scoped_session();
	struct descriptor descriptor;
	int err = find_open_directory(caller, fd, &descriptor);

	if (err < 0)
		return err;

	struct stand_in *stand_in = descriptor.stand_in;

	scoped_lock(&stand_in->lock);
	/* Another thread may have closed it, and the stand-in be something else by now. */
	if (stand_in->node != descriptor.node || stand_in->path_only || !descriptor.node->directory)
		return -EBADF;
	if (directory_removed(descriptor.node))
		return -ENOENT;
	if (caller->program)
		caller->program->use.lists = true;
	if (stand_in->progress == DESCRIPTOR_TAKES_LISTING)
		stand_in_seek(stand_in, 0,
			      vfs_descriptor_position(caller->tid, fd) > 0 ? DESCRIPTOR_AT_END : 0);
	if (stand_in->progress == DESCRIPTOR_AT_END)
		return sink->deliver(sink, true);
	if (!stand_in->listing)
		err = take_snapshot(caller, stand_in, descriptor.node);
	return err < 0 ? err : read_snapshot(stand_in, sink);
}

int vfs_seek_directory(const struct vfs_caller *caller, int fd, uint64_t position)
{
	scoped_session();
	struct descriptor descriptor;
	int err = find_open_directory(caller, fd, &descriptor);

	if (err < 0)
		return err;

	scoped_lock(&descriptor.stand_in->lock);
	stand_in_seek(descriptor.stand_in, (uint32_t)position, 0);
	return 0;
}
