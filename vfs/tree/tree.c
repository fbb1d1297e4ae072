#include "vfs/tree/tree.h"

#include <malloc.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/monotonic.h"
#include "vfs/tree/credentials.h"

struct vfs vfs;

void *vfs_allocate(size_t size)
{
	if (size > VFS_MEMORY_LIMIT || vfs.memory + size > VFS_MEMORY_LIMIT)
		return NULL;

	void *memory = calloc(1, size);

	vfs.memory += malloc_usable_size(memory);
	return memory;
}

void vfs_free(void *memory)
{
	vfs.memory -= malloc_usable_size(memory);
	free(memory);
}

struct blob *blob_create(const void *bytes, size_t size)
{
	struct blob *blob = vfs_allocate(sizeof(*blob) + size);

	if (blob && size > 0) {
		blob->size = size;
		memcpy(blob->bytes, bytes, size);
	}
	return blob;
}

/* A directory's table or a link's text lies in the same block, after the node. */
struct node *node_create(mode_t type, const char *link)
{
	size_t link_size = link ? strlen(link) + 1 : 0;
	size_t extra = type == S_IFDIR ? sizeof(struct directory) : link_size;
	struct node *node = vfs_allocate(sizeof(*node) + extra);

	if (!node)
		return NULL;
	node->lock = (struct lock)LOCK_INIT(LOCK_NODE);
	node->type = type;
	node->state.attr.mode = type;
	if (type == S_IFDIR) {
		node->directory = (struct directory *)(node + 1);
		node->directory->lock = (struct lock)LOCK_INIT(LOCK_DIRECTORY);
		atomic_init(&node->directory->host, -1);
	} else if (link) {
		node->link = memcpy(node + 1, link, link_size);
	}
	node->next = vfs.nodes;
	while (!atomic_compare_exchange_weak(&vfs.nodes, &node->next, node))
		continue;
	return node;
}

struct node *node_create_own(enum node_source source, mode_t mode, const char *link)
{
	struct node *node = node_create(mode & S_IFMT, link);

	if (!node)
		return NULL;
	node->birth = file_time_now();
	node->inode = ++vfs.last_id +
		      (source == SOURCE_SCRATCH ? FIRST_SCRATCH_INODE : FIRST_SYNTHETIC_INODE);
	node->state.source = source;
	node->state.attr = (struct attributes){
		.mode = mode,
		.uid = vfs.operator_ids.uid,
		.gid = vfs.operator_ids.gid,
		.links = S_ISDIR(mode) ? 2 : 1,
		.size = S_ISDIR(mode) ? 4096 : (link ? strlen(link) : 0),
		.blocks = S_ISDIR(mode) ? 8 : 0,
		.atime = node->birth,
		.mtime = node->birth,
		.ctime = node->birth,
	};
	return node;
}

struct node *node_create_host(struct entry *entry, mode_t type, const char *link)
{
	struct node *node = node_create(type, link);

	if (!node)
		return NULL;
	node->state.source = SOURCE_HOST;
	node->mount = entry_mount(entry);
	node->origin = entry;
	node->home = entry;
	if (node->directory)
		node->directory->shows_host = entry_shows_host(entry);
	return node;
}

void node_free(struct node *node)
{
	struct directory *directory = node->directory;

	if (directory) {
		for_each_entry(entry, directory)
			entry->marked = false;
		directory_prune(directory);
		vfs_free(directory->buckets);
		if (directory->host >= 0) {
			close(directory->host);
			vfs.open_directories--;
		}
	}
	vfs_free(node->verdict);
	vfs_free(node->doubt);
	vfs_free(node->proc);
	vfs_free(node->fifo);
	vfs_free(node->watched);
	vfs_free(node->xattrs);
	vfs_free(node);
}

struct node_state node_state(struct node *node)
{
	scoped_lock(&node->lock);
	return node->state;
}

struct node *node_pin(struct node *node)
{
	if (node)
		node->pins++;
	return node;
}

void node_unpin(struct node *node)
{
	if (node)
		node->pins--;
}

struct node *node_parent(struct node *node)
{
	struct entry *home = node->home;

	return home ? home->parent : node;
}

bool directory_removed(struct node *node)
{
	struct entry *home = node->home;

	return home && home->node != node;
}

int node_path(struct node *node, char out[PATH_MAX], bool *deleted)
{
	char *end = out + PATH_MAX - 1;
	char *start = end;

	*deleted = false;
	for (struct entry *entry = node->home; entry; entry = node->home) {
		size_t length = strlen(entry->name);

		if (length + 1 > (size_t)(start - out))
			return -ENAMETOOLONG;
		start = memcpy(start - length, entry->name, length);
		*--start = '/';
		*deleted |= entry->node != node;
		node = entry->parent;
	}
	if (start == end)
		*--start = '/';
	*end = '\0';
	memmove(out, start, (size_t)(end - start) + 1);
	return (int)(end - start);
}

static struct entry **bucket_of(struct directory *directory, uint32_t hash)
{
	return &directory->buckets[hash & (directory->bucket_count - 1)];
}

static struct entry *find_hashed(struct directory *directory, const char *name, uint32_t hash)
{
	if (directory->count == 0)
		return NULL;
	for (struct entry *entry = *bucket_of(directory, hash); entry; entry = entry->next) {
		if (entry->hash == hash && strcmp(entry->name, name) == 0)
			return entry;
	}
	return NULL;
}

struct entry *directory_find(struct directory *directory, const char *name)
{
	return find_hashed(directory, name, (uint32_t)hash_bytes(name, strlen(name), vfs.seed));
}

static void insert(struct directory *directory, struct entry *entry)
{
	struct entry **bucket = bucket_of(directory, entry->hash);

	entry->next = *bucket;
	*bucket = entry;
}

static bool grow_table(struct directory *directory)
{
	struct entry **old = directory->buckets;
	size_t old_count = directory->bucket_count;
	size_t count = old_count ? old_count * 4 : 4;
	struct entry **buckets = vfs_allocate(count * sizeof(struct entry *));

	if (!buckets)
		return false;
	directory->buckets = buckets;
	directory->bucket_count = count;
	for (size_t i = 0; i < old_count; i++) {
		while (old[i]) {
			struct entry *entry = old[i];

			old[i] = entry->next;
			insert(directory, entry);
		}
	}
	vfs_free(old);
	return true;
}

struct entry *directory_add(struct node *parent, const char *name)
{
	struct directory *directory = parent->directory;
	size_t length = strlen(name);
	uint32_t hash = (uint32_t)hash_bytes(name, length, vfs.seed);
	struct entry *entry = find_hashed(directory, name, hash);

	if (entry)
		return entry;
	if (directory->count >= directory->bucket_count && !grow_table(directory))
		return NULL;
	entry = vfs_allocate(sizeof(*entry) + length + 1);
	if (!entry)
		return NULL;
	memcpy(entry->name, name, length + 1);
	entry->parent = parent;
	entry->hash = hash;
	insert(directory, entry);
	directory->count++;
	return entry;
}

struct entry *directory_find_or_add(struct node *parent, const char *name)
{
	const int err = frozen_take_name(&vfs.frozen, parent->id, name);

	errno = err == -EBADMSG ? EIO : ENOMEM;
	return err < 0 ? NULL : directory_add(parent, name);
}

struct entry *directory_next(struct directory *directory, struct entry *previous)
{
	if (previous && previous->next)
		return previous->next;

	size_t index = previous ? (previous->hash & (directory->bucket_count - 1)) + 1 : 0;

	for (; index < directory->bucket_count; index++) {
		if (directory->buckets[index])
			return directory->buckets[index];
	}
	return NULL;
}

bool directory_has_changed_names(struct directory *directory)
{
	for_each_entry(entry, directory) {
		if (entry->changed)
			return true;
	}
	return false;
}

void entry_set(struct entry *entry, struct node *node, struct record_name name)
{
	if (entry->changed && entry->node)
		entry->node->names--;
	if (name.changed && node)
		node->names++;
	entry_show(entry, node, name);
}

void entry_show(struct entry *entry, struct node *node, struct record_name name)
{
	entry->changed = name.changed;
	entry->covers = name.covers;
	entry->expires = 0;
	entry->node = node;
	if (node)
		node->home = entry;
}

void directory_prune(struct directory *directory)
{
	vfs_free(move_pointer(&directory->host_names));
	for (size_t i = 0; i < directory->bucket_count; i++) {
		struct entry **link = &directory->buckets[i];

		while (*link) {
			struct entry *entry = *link;

			if (entry->marked) {
				entry->marked = false;
				link = &entry->next;
				continue;
			}
			*link = entry->next;
			directory->count--;
			vfs_free(entry->baseline);
			vfs_free(entry->reading);
			vfs_free(entry);
		}
	}
}

void directory_keep_visible(struct node *directory)
{
	while (!directory->directory->holds_changes) {
		directory->directory->holds_changes = true;
		directory = node_parent(directory);
	}
}

bool sessions_exclude(int64_t patience_ms)
{
	const int64_t deadline = (int64_t)precise_ms() + patience_ms;

	return shared_lock_take_alone(
		&vfs.sessions, &(struct timespec){deadline / 1000, deadline % 1000 * 1000000});
}

static _Thread_local bool is_in_session;

/* A thread that took the lock twice would wait for a writer, which waits for it. */
bool session_begin(void)
{
	if (is_in_session)
		return false;
	shared_lock_take(&vfs.sessions);
	is_in_session = true;
	return true;
}

void session_end(const bool *is_outermost)
{
	if (!*is_outermost)
		return;
	is_in_session = false;
	credentials_act_for(NULL);
	shared_lock_release(&vfs.sessions);
	vfs.after_session();
}
