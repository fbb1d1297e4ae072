#include "vfs/lower/listing.h"

#include <dirent.h>
#include <string.h>

#include "vfs/calls/prefetch.h"
#include "vfs/dev/dev.h"
#include "vfs/lower/freshness.h"
#include "vfs/lower/lookup.h"
#include "vfs/lower/readahead.h"
#include "vfs/lower/withhold.h"
#include "vfs/overlay/stand_ins.h"
#include "vfs/proc/proc.h"

enum {
	MODEST_BYTES = 32 << 10
};

struct merge {
	struct vfs *vfs;
	struct node *directory;
	struct name_visitor visitor;
	bool is_pure; /* the host's listing is all that there is, and no entry contradicts it */
};

/* Whether the tree answers for this name, whatever the host's listing says. */
static bool is_own(const struct entry *entry)
{
	return entry && (entry->changed || entry->fixed || entry->anchor);
}

/* A change or an anchor gives the directory an id first, and the way to a fixed name is fixed. */
static bool may_have_own(const struct node *directory)
{
	const struct entry *origin = directory->origin;

	return directory->id || !origin || origin->fixed;
}

static int visit_from_host(void *self, const struct dir_name *found)
{
	const struct merge *merge = self;
	struct vfs *vfs = merge->vfs;
	struct entry *entry =
		merge->is_pure ? NULL
			       : directory_find(vfs, merge->directory->directory, found->name);

	if (is_own(entry) ||
	    (found->inode == vfs->hidden.inode && merge->directory->device == vfs->hidden.device))
		return 0;
	if (entry && !entry->node && entry->expires)
		lookup_expire(vfs, entry); /* what is listed must be found */
	return merge->visitor.visit(merge->visitor.self, found);
}

static int store_name(void *self, const struct dir_name *found)
{
	struct wire_writer *out = self;

	wire_put_u64(out, found->inode);
	wire_put_u8(out, found->type);
	wire_put_string(out, found->name);
	return out->failed || out->size > VFS_MEMORY_LIMIT / 4 ? -ENOMEM : 0;
}

static void load_name(struct wire_reader *in, struct dir_name *out)
{
	out->inode = wire_get_u64(in);
	out->type = wire_get_u8(in);
	out->name = wire_get_string(in);
}

static int store_if_modest(void *self, const struct dir_name *found)
{
	return store_name(self, found) < 0 || ((struct wire_writer *)self)->size > MODEST_BYTES;
}

/* A directory's times do not tell whether it has changed, so only a watched one's list is kept. */
static void refresh_host_names(struct vfs *vfs, struct node *node, struct host_pin host)
{
	struct directory *directory = node->directory;
	const struct lease lease = lookup_lease_names(vfs, node);
	scoped_writer names = {0};

	vfs_free(vfs, move_pointer(&directory->host_names));
	directory->host_names_expire = lease.expires;
	if (lease.expires != lease.expires_unwatched &&
	    readdir_each(host.fd, store_if_modest, &names) == 0)
		directory->host_names = blob_create(vfs, names.data, names.size);
}

static int visit_host(struct merge *merge, struct host_pin host)
{
	struct directory *directory = merge->directory->directory;
	int result = 0;

	if (!answer_is_current(merge->vfs->generations, directory->host_names_expire) ||
	    !directory->host_names)
		refresh_host_names(merge->vfs, merge->directory, host);
	if (!directory->host_names)
		return readdir_each(host.fd, visit_from_host, merge);
	merge->is_pure = !may_have_own(merge->directory);
	for (struct wire_reader in = {directory->host_names->bytes, directory->host_names->size,
				      false};
	     in.left > 0 && result == 0;) {
		struct dir_name found;

		load_name(&in, &found);
		result = visit_from_host(merge, &found);
	}
	return result;
}

static int visit_below(struct merge *merge)
{
	struct host_pin host;
	int err;

	switch (merge->directory->directory->kind) {
	case DIRECTORY_HOST:
		err = lookup_host_directory(merge->vfs, merge->directory, &host);
		if (err < 0)
			return err == -ENOENT ? 0 : err;
		return visit_host(merge, host);
	case DIRECTORY_PROC:
		return proc_list(merge->vfs, merge->directory, merge->visitor);
	case DIRECTORY_TERMINALS:
		return dev_list_terminals(merge->vfs, merge->visitor);
	default:
		return 0;
	}
}

static int compare_names(const void *left, const void *right)
{
	return strcmp((*(struct entry *const *)left)->name, (*(struct entry *const *)right)->name);
}

/* Sorted, since the table's order differs from run to run and builds should not. */
static int visit_own(struct merge *merge)
{
	scoped_writer list = {0};
	int result = 0;

	for_each_entry(entry, merge->directory->directory) {
		if (is_own(entry) && lookup_refresh(merge->vfs, entry) == 0 && entry->node)
			wire_put_raw(&list, &entry, sizeof(struct entry *));
	}
	if (list.failed || list.size == 0)
		return list.failed ? -ENOMEM : 0;

	struct entry **entries = (struct entry **)list.data;
	size_t count = list.size / sizeof(struct entry *);

	qsort(entries, count, sizeof(struct entry *), compare_names);
	for (size_t i = 0; i < count && result == 0; i++) {
		struct node *node = entries[i]->node;

		if (node->directory && entries[i]->changed)
			lookup_revalidate(merge->vfs, node);
		result = merge->visitor.visit(
			merge->visitor.self,
			&(struct dir_name){entries[i]->name, node->inode, IFTODT(node->type)});
	}
	return result;
}

int listing_visit(struct vfs *vfs, struct node *directory, struct name_visitor visitor)
{
	struct merge merge = {vfs, directory, visitor, false};

	scoped_lock(&directory->directory->lock);

	int result = visit_below(&merge);

	return result != 0 || merge.is_pure ? result : visit_own(&merge);
}

static int refuse_any(void *self, const struct dir_name *found)
{
	(void)self;
	(void)found;
	return -ENOTEMPTY;
}

int listing_check_empty(struct vfs *vfs, struct node *directory)
{
	directory->directory->host_names_expire = 0;
	return listing_visit(vfs, directory, (struct name_visitor){refuse_any, NULL});
}

static void drop_withheld(struct vfs *vfs, struct node *directory, struct wire_writer *names)
{
	struct wire_writer kept = {.failed = names->failed};

	for (struct wire_reader in = {names->data, names->size, false};
	     in.left > 0 && !kept.failed;) {
		struct dir_name found;

		load_name(&in, &found);
		if ((found.type != DT_REG && found.type != DT_UNKNOWN) ||
		    strspn(found.name, ".") == strlen(found.name) ||
		    !withhold_denies(vfs, directory, found.name))
			store_name(&kept, &found);
	}
	wire_writer_free(names);
	*names = kept;
}

/* A snapshot, so that names which come and go during the reading disturb no others. */
static int take_snapshot(const struct vfs_caller *caller, struct handle *handle,
			 struct node *directory)
{
	struct vfs *vfs = caller->vfs;
	scoped_writer names = {0};
	struct dir_name skipped;

	freshness_catch_up(vfs);
	lookup_revalidate(vfs, directory);
	if (node_state(directory).withheld)
		return -EACCES;
	store_name(&names, &(struct dir_name){".", directory->inode, DT_DIR});
	store_name(&names, &(struct dir_name){"..", node_parent(directory)->inode, DT_DIR});

	int err = listing_visit(vfs, directory, (struct name_visitor){store_name, &names});

	if (err < 0)
		return err;
	withhold_survey(vfs, directory, false);
	if (withhold_git_role(caller, directory) >= VFS_GIT)
		drop_withheld(vfs, directory, &names);
	handle->listing = names.failed ? NULL : blob_create(vfs, names.data, names.size);
	if (!handle->listing)
		return -ENOMEM;

	struct wire_reader in = {.next = names.data, .left = names.size};

	for (uint32_t i = 0; i < handle->position && in.left > 0; i++)
		load_name(&in, &skipped);
	handle->offset = names.size - in.left;
	return 0;
}

static long read_snapshot(struct vfs *vfs, struct handle *handle, struct vfs_dirent_sink *sink)
{
	const struct blob *listing = handle->listing;
	struct wire_reader in = {listing->bytes + handle->offset, listing->size - handle->offset,
				 false};
	uint32_t position = handle->position;
	size_t left = in.left;

	while (left > 0) {
		struct dir_name found;

		load_name(&in, &found);
		if (!sink->take(sink, &(struct vfs_dirent){found.inode,
							   VFS_POSITION_MARK | (position + 1),
							   found.type, found.name}))
			break;
		if (listing->size > PREFETCH_MOST_BYTES)
			readahead_note_listed(vfs, handle->node, &found, position == 0);
		position++;
		left = in.left;
	}

	long result = sink->deliver(sink, left == 0);

	if (result < 0)
		return result;
	handle->position = position;
	handle->offset = listing->size - left;
	if (left == 0)
		handle_seek(vfs, handle, position, true);
	return result;
}

static int find_open_directory(const struct vfs_caller *caller, int fd, struct descriptor *out)
{
	int err = descriptor_identify(caller->vfs, caller->tid, fd, out);

	if (err < 0)
		return err;
	if (out->path_only)
		return -EBADF;
	return out->handle && out->node ? 0 : -ENOTDIR;
}

long vfs_read_directory(const struct vfs_caller *caller, int fd, struct vfs_dirent_sink *sink)
{
	scoped_session(caller->vfs);
	struct descriptor descriptor;
	int err = find_open_directory(caller, fd, &descriptor);

	if (err < 0)
		return err;

	struct handle *handle = descriptor.handle;

	scoped_lock(&handle->lock);
	/* Another thread may have closed it, and the stand-in be something else by now. */
	if (handle->node != descriptor.node || handle->path_only || !descriptor.node->directory)
		return -EBADF;
	if (directory_removed(descriptor.node))
		return -ENOENT;
	if (handle->at_end)
		return sink->deliver(sink, true);
	if (!handle->listing)
		err = take_snapshot(caller, handle, descriptor.node);
	return err < 0 ? err : read_snapshot(caller->vfs, handle, sink);
}

int vfs_seek_directory(const struct vfs_caller *caller, int fd, uint64_t position)
{
	scoped_session(caller->vfs);
	struct descriptor descriptor;
	int err = find_open_directory(caller, fd, &descriptor);

	if (err < 0)
		return err;

	scoped_lock(&descriptor.handle->lock);
	handle_seek(caller->vfs, descriptor.handle, (uint32_t)position, false);
	return 0;
}
