#include "vfs/tree/lookup_cache.h"

#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

#include "vfs/api/events.h"
#include "vfs/tree/context.h"
#include "vfs/tree/credentials.h"

enum {
	FILL_BYTES = 128 << 10
};

static struct {
	struct lock lock; /* making the cache, and copying the generations to it */
	struct host_fd file;
	atomic_size_t used;
} arena = {.lock = LOCK_INIT(LOCK_LOOKUP_CACHE)};

/* NULL until a guest asks for it. */
static struct lookup_cache *_Atomic cache;

bool cache_exists(void)
{
	return cache != NULL;
}

cache_ref cache_ref_of(const void *record)
{
	return record ? (cache_ref)(((const char *)record - (char *)cache) / CACHE_ALIGNMENT)
		      : CACHE_UNKNOWN;
}

static uint64_t value_of(cache_ref ref, uint64_t stamp)
{
	return stamp << CACHE_REF_BITS | ref;
}

void *cache_allocate(size_t size)
{
	size = (size + CACHE_ALIGNMENT - 1) & ~(size_t)(CACHE_ALIGNMENT - 1);

	size_t start = atomic_fetch_add(&arena.used, size);
	const size_t next = (start / FILL_BYTES + 1) * FILL_BYTES;

	/* One call fills many pages for the price of a few faults. */
	if (start + size >= next && next + FILL_BYTES <= CACHE_ARENA_BYTES)
		madvise((char *)cache + next, FILL_BYTES, MADV_POPULATE_WRITE);
	return start + size <= CACHE_ARENA_BYTES ? memset((char *)cache + start, 0, size) : NULL;
}

static struct cache_key *add_key(cache_ref scope, const void *bytes, size_t size)
{
	_Atomic cache_ref *bucket = &cache->buckets[cache_bucket(cache, scope, bytes, size)];
	struct cache_key *key = cache_allocate(offsetof(struct cache_key, bytes) + size);

	if (!key)
		return NULL;
	key->scope = scope;
	key->size = (uint8_t)size;
	memcpy(key->bytes, bytes, size);
	key->next = *bucket;
	while (!atomic_compare_exchange_weak(bucket, &key->next, cache_ref_of(key)))
		continue;
	return key;
}

/* A key that has sunk too deep to be found here is lost to guests as well. */
static void set_key(cache_ref scope, const void *bytes, size_t size, uint64_t value)
{
	struct cache_key *key = cache_find(cache, scope, bytes, size);

	if (!key && cache_ref_in(value) != CACHE_UNKNOWN)
		key = add_key(scope, bytes, size);
	if (key)
		key->value = value;
}

static void copy_generations(struct lookup_cache *to)
{
	for (int kind = 0; kind < GENERATION_KINDS; kind++)
		to->generations[kind] = vfs.generations[kind];
}

void cache_note_generations(void)
{
	scoped_lock(&arena.lock);
	if (cache)
		copy_generations(cache);
}

void cache_note_recall(void)
{
	if (cache)
		cache->recalls++;
}

void cache_describe(struct stub_plan *plan)
{
	plan->epoch = cache->epoch;
	plan->recalls = cache->recalls;
}

static struct cache_status status_for(const struct node *node, const struct attributes *attr)
{
	return (struct cache_status){
		.device = node->device,
		.inode = node->inode,
		.size = attr->size,
		.blocks = attr->blocks,
		.atime = {attr->atime.tv_sec, attr->atime.tv_nsec},
		.mtime = {attr->mtime.tv_sec, attr->mtime.tv_nsec},
		.ctime = {attr->ctime.tv_sec, attr->ctime.tv_nsec},
		.birth = {node->birth.tv_sec, node->birth.tv_nsec},
		.links = attr->links,
		.uid = owner_shown(attr).uid,
		.gid = owner_shown(attr).gid,
		.mode = (uint16_t)attr->mode,
		.mount_id = (uint8_t)(1 + node->mount->id),
		.is_mount_root = is_mount_root(node),
	};
}

static void set_status(struct cache_node *record, struct cache_status status, uint64_t expires)
{
	record->version++;
	order_stores();
	record->status = status;
	record->expires = expires;
	record->version++;
}

void cache_update_node(struct node *node)
{
	const struct node_state *state = &node->state;
	struct cache_node *record = node->cached;

	if (!record)
		return;
	record->granted = (uint8_t)permission_certain(node);
	record->as_on_host = state->source == SOURCE_HOST && node->type == S_IFREG &&
			     state->link_delta == 0 && !node->mount->is_file &&
			     !node->lower.substituted;
	record->is_own_file = state->backing && !node->origin;
	/* Writes to a backing file are not seen, and a record has no room for a device's number. */
	set_status(record, status_for(node, &state->attr),
		   state->backing || state->is_metacopy || state->attr.rdev ? 0
		   : state->source == SOURCE_HOST			    ? node->lower.expires
									    : CACHE_FOREVER);
}

void cache_settle_node(struct node *node, const struct attributes *attr)
{
	set_status(node->cached, status_for(node, attr), CACHE_FOREVER);
}

cache_ref cache_ref_if_readable(struct node *node)
{
	struct cache_node *record = node->cached;

	return cache_ref_of(record && record->as_on_host && (record->granted & R_OK) ? record
										     : NULL);
}

void cache_forget_directory(struct node *node)
{
	struct cache_node *record = atomic_exchange(&node->cached, NULL);

	if (!record)
		return;
	record->granted = 0;
	record->changes++;
	set_status(record, record->status, 0);
}

static struct cache_node *record_of(struct node *node)
{
	if (node->cached || mount_is_kernel(node->mount))
		return node->cached;

	size_t link_size = node->link ? strlen(node->link) : 0;

	scoped_lock(&node->lock);

	struct cache_node *record =
		node->cached ? NULL : cache_allocate(offsetof(struct cache_node, link) + link_size);

	if (record) {
		record->type = (uint16_t)node->type;
		record->link_size = (uint16_t)link_size;
		if (link_size > 0)
			memcpy(record->link, node->link, link_size);
		node->cached = record;
		cache_update_node(node);
	}
	if (record && node == vfs.root)
		cache->root = cache_ref_of(record);
	return node->cached;
}

/* As long as lookup_child() would not ask the host. */
static uint64_t lifetime_of(const struct entry *entry)
{
	struct node *node = entry->node;

	/* A copy that equals its base goes when the host changes the file. */
	if (entry->baseline && entry->changed && node && !node->directory)
		return 0;
	if (entry->changed)
		return node && node->directory && node->origin ? node->lower.expires
							       : CACHE_FOREVER;
	if (entry->fixed && node && node->from_view)
		return CACHE_FOREVER;
	return entry->incarnation == entry->parent->directory->incarnation ? entry->expires : 0;
}

void cache_note_name(struct entry *entry)
{
	cache_ref scope = cache ? cache_ref_of(record_of(entry->parent)) : CACHE_UNKNOWN;

	if (scope == CACHE_UNKNOWN)
		return;

	struct cache_node *record = entry->node ? record_of(entry->node) : NULL;

	if (!entry->cached || entry->cached->scope != scope)
		entry->cached = add_key(scope, entry->name, strlen(entry->name));
	if (!entry->cached)
		return;
	if (record)
		record->home = cache_ref_of(entry->cached);
	entry->cached->value =
		value_of(entry->node ? cache_ref_of(record) : CACHE_MISSING, lifetime_of(entry));
}

void cache_forget_name(struct entry *entry)
{
	if (entry->cached)
		entry->cached->value = CACHE_UNKNOWN;
}

struct cache_listing *cache_listing_of(const struct cache_node *record)
{
	return record && record->listing ? cache_at(cache, record->listing) : NULL;
}

void cache_add_to_listing(struct cache_listing *listing, const char *name)
{
	size_t index;
	const uint64_t bits = cache_name_bits(listing, name, strlen(name), &index);

	listing->words[index] |= bits;
	for (index = 0; !bits && index <= listing->last_bit / 64U; index++)
		listing->words[index] = UINT64_MAX;
}

void cache_note_change(struct entry *entry)
{
	struct cache_node *parent = entry->parent->cached;
	struct cache_node *own = entry->node ? entry->node->cached : NULL;

	if (cache_listing_of(parent))
		cache_add_to_listing(cache_listing_of(parent), entry->name);
	if (parent)
		parent->changes++;
	if (own)
		own->changes++; /* its `..`, or its being there at all */
	cache_forget_name(entry);
}

static void note_descriptor(struct file_id id, struct node *node, uint64_t flags)
{
	if (cache)
		set_key(SCOPE_DESCRIPTORS, &id, sizeof(id),
			value_of(cache_ref_of(node ? node->cached : NULL), flags));
}

void cache_note_file(struct file_id id, struct node *node)
{
	struct cache_node *record = node ? node->cached : NULL;

	if (record && !record->as_on_host && same_file(id, node->overlay.backing_id))
		note_descriptor(id, node, DESCRIPTOR_OF_BACKING);
	else
		note_descriptor(id, record && record->as_on_host ? node : NULL, 0);
}

void cache_note_stand_in(struct file_id id, struct node *node, unsigned flags)
{
	note_descriptor(id, node, DESCRIPTOR_STAND_IN | flags);
}

void cache_note_cwd(const struct vfs_caller *caller)
{
	if (!cache)
		return;

	uint64_t moves = cache->moves; /* read first, so a change in between voids it */
	cache_ref cwd = cache_ref_of(record_of(caller->context->cwd));

	set_key(SCOPE_TASKS, &caller->tid, sizeof(caller->tid), value_of(cwd, moves));
}

void vfs_task_begins(pid_t tid)
{
	if (!cache)
		return;

	scoped_session();
	set_key(SCOPE_TASKS, &tid, sizeof(tid), CACHE_UNKNOWN);
}

void cache_note_way(struct node *directory)
{
	struct entry *home = cache ? directory->home : NULL;

	/* The bound is for a way that renames keep lengthening. */
	for (int depth = 0; home && depth < PATH_MAX / 2; depth++, home = home->parent->home) {
		scoped_lock(&home->parent->directory->lock);
		if (!home->cached || cache_ref_in(home->cached->value) == CACHE_UNKNOWN)
			cache_note_name(home);
	}
}

void cache_note_move(void)
{
	if (cache)
		cache->moves++;
}

bool cache_is_full(void)
{
	return cache && arena.used > CACHE_ARENA_BYTES;
}

void cache_clear(void)
{
	if (!cache)
		return;
	cache->epoch++;
	order_stores();
	cache->root = CACHE_UNKNOWN;
	memset(cache->buckets, 0, sizeof(cache->buckets));
	arena.used = sizeof(*cache);
	cache->epoch++;
	for_each_node(node) {
		node->cached = NULL;
		node->history = NULL;
		if (node->directory) {
			for_each_entry(entry, node->directory)
				entry->cached = NULL;
		}
	}
}

/* After the seal nobody can write to it, or map it to write, but through this mapping. */
static int create(void)
{
	const int seals = F_SEAL_FUTURE_WRITE | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL;
	scoped_fd file = {memfd_create("cordon-answers", MFD_CLOEXEC | MFD_ALLOW_SEALING)};

	if (!host_fd_valid(file) || ftruncate(file.raw, CACHE_BYTES) < 0)
		return last_error();

	struct lookup_cache *mapped =
		mmap(NULL, CACHE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file.raw, 0);

	if (mapped == MAP_FAILED)
		return last_error();
	if (fcntl(file.raw, F_ADD_SEALS, seals) < 0 ||
	    getrandom(&mapped->seed, sizeof(mapped->seed), 0) < 0) {
		munmap(mapped, CACHE_BYTES);
		return -ENOMEM;
	}
	copy_generations(mapped);
	mapped->scratch_device = vfs.root->device;
	mapped->noted_names = vfs.view.noted_names;
	arena.file = host_fd_move(&file);
	arena.used = sizeof(*mapped);
	cache = mapped;
	return 0;
}

int vfs_lookup_cache_open(struct host_fd *out)
{
	scoped_lock(&arena.lock);

	int err = cache ? 0 : create();

	return err < 0 ? err : host_fd_duplicate(arena.file, out);
}
