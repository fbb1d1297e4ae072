#include "vfs/lower/listing.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/param.h>

#include "vfs/lower/databases.h"
#include "vfs/lower/lookup.h"
#include "vfs/lower/origin.h"
#include "vfs/tree/granted.h"

enum {
	MODEST_BYTES = 32 << 10
};

struct merge {
	struct node *directory;
	struct name_visitor visitor;
	bool is_pure; /* the host's listing is all that there is, and no entry contradicts it */
};

/* Whether the tree answers for this name, whatever the host's listing says. */
static bool is_own(const struct entry *entry)
{
	return entry && (entry->changed || entry->fixed || entry->anchor || entry->vacated);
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
	struct entry *entry =
		merge->is_pure ? NULL : directory_find(merge->directory->directory, found->name);

	if (directory_hides(merge->directory->directory, found->name) ||
	    (found->type != DT_DIR && database_hides(merge->directory, found->name)))
		return 0;
	if (is_own(entry) || (found->inode == vfs.view.state.inode &&
			      merge->directory->device == vfs.view.state.device))
		return 0;
	if (entry && !entry->node && entry->expires)
		freshness_expire(entry); /* what is listed must be found */
	return merge->visitor.visit(merge->visitor.self, found);
}

int listing_store(void *self, const struct dir_name *found)
{
	struct wire_writer *out = self;

	wire_put_u64(out, found->inode);
	wire_put_u8(out, found->type);
	wire_put_string(out, found->name);
	return out->failed || out->size > VFS_MEMORY_LIMIT / 4 ? -ENOMEM : 0;
}

void listing_load(struct wire_reader *in, struct dir_name *out)
{
	out->inode = wire_get_u64(in);
	out->type = wire_get_u8(in);
	out->name = wire_get_string(in);
}

static int store_if_modest(void *self, const struct dir_name *found)
{
	return listing_store(self, found) < 0 || ((struct wire_writer *)self)->size > MODEST_BYTES;
}

static int list_host(struct host_pin host, dir_visitor *visit, void *self)
{
	scoped_fd opened = HOST_FD_NONE;
	int err = host_fd_open_at(host.fd, ".", O_RDONLY | O_DIRECTORY, &opened);

	if (err == -EACCES)
		err = granted_open(host.fd, 0, &opened);
	return err < 0 ? err : readdir_opened(opened, visit, self);
}

/* A directory's times do not tell whether it has changed, so only a watched one's list is kept. */
static void refresh_host_names(struct node *node, struct host_pin host)
{
	struct directory *directory = node->directory;
	const struct lease lease = lookup_lease_names(node);
	scoped_writer names = {0};

	vfs_free(move_pointer(&directory->host_names));
	directory->host_names_expire = lease.expires;
	if (lease.expires != lease.expires_unwatched &&
	    list_host(host, store_if_modest, &names) == 0)
		directory->host_names = blob_create(names.data, names.size);
}

static int visit_host(struct merge *merge, struct host_pin host)
{
	struct directory *directory = merge->directory->directory;
	int result = 0;

	if (!cache_is_current(vfs.generations, directory->host_names_expire) ||
	    !directory->host_names)
		refresh_host_names(merge->directory, host);
	if (!directory->host_names)
		return list_host(host, visit_from_host, merge);
	merge->is_pure = !may_have_own(merge->directory);
	for (struct wire_reader in = {directory->host_names->bytes, directory->host_names->size,
				      false};
	     in.left > 0 && result == 0;) {
		struct dir_name found;

		listing_load(&in, &found);
		result = visit_from_host(merge, &found);
	}
	return result;
}

static int visit_below(struct merge *merge)
{
	const struct directory *directory = merge->directory->directory;
	struct host_pin host;

	if (directory->ops)
		return directory->ops->list(merge->directory, merge->visitor);

	const int err = directory->shows_host ? origin_directory(merge->directory, &host) : -ENOENT;

	if (err != 0)
		return err == -ENOENT ? 0 : err;
	return visit_host(merge, host);
}

static int compare_names(const void *left, const void *right)
{
	return strcmp((*(struct entry *const *)left)->name, (*(struct entry *const *)right)->name);
}

/* Sorted, since the table's order differs from run to run and builds should not. */
static int visit_own(struct merge *merge)
{
	scoped_vector VECTOR(struct entry *) own = {0};
	int result = 0;

	for_each_entry(entry, merge->directory->directory) {
		if (is_own(entry) && lookup_refresh(entry) == 0 && entry->node)
			vector_push(&own, entry);
	}
	if (own.failed || own.count == 0)
		return own.failed ? -ENOMEM : 0;
	qsort(own.items, own.count, sizeof(struct entry *), compare_names);
	for (size_t i = 0; i < own.count && result == 0; i++) {
		struct node *node = own.items[i]->node;

		if (node->directory && own.items[i]->changed)
			lookup_revalidate(node);

		const struct dir_name found = {own.items[i]->name, node->inode, IFTODT(node->type)};

		result = merge->visitor.visit(merge->visitor.self, &found);
	}
	return result;
}

int listing_visit(struct node *directory, struct name_visitor visitor)
{
	struct merge merge = {directory, visitor, false};

	scoped_lock(&directory->directory->lock);

	const int result =
		frozen_take_name(&vfs.frozen, directory->id, NULL) < 0 ? -EIO : visit_below(&merge);

	return result != 0 || merge.is_pure ? result : visit_own(&merge);
}

static int refuse_any(UNUSED void *self, UNUSED const struct dir_name *found)
{
	return -ENOTEMPTY;
}

int listing_check_empty(struct node *directory)
{
	directory->directory->host_names_expire = 0;
	return listing_visit(directory, (struct name_visitor){refuse_any, NULL});
}

size_t directory_estimate_names(struct node *directory)
{
	const uint64_t size = node_state(directory).attr.size;

	scoped_lock(&directory->directory->lock);
	return MAX(size / BYTES_PER_NAME, directory->directory->count);
}
