#include "vfs/tree/lookup_cache.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

#include "protocol/lookup_cache.h"
#include "vfs/lower/withhold.h"
#include "vfs/permission.h"
#include "vfs/tree/context.h"

enum {
	FILL_BYTES = 128 << 10
};

struct publisher {
	struct answers *answers;
	struct host_fd file;
	atomic_size_t used;
};

static answer_ref ref_of(const struct publisher *publisher, const void *record)
{
	return record ? (answer_ref)(((const char *)record - (char *)publisher->answers) /
				     ANSWER_ALIGNMENT)
		      : ANSWER_UNKNOWN;
}

static uint64_t value_of(answer_ref ref, uint64_t stamp)
{
	return stamp << ANSWER_REF_BITS | ref;
}

static void *allocate(struct publisher *publisher, size_t size)
{
	size = (size + ANSWER_ALIGNMENT - 1) & ~(size_t)(ANSWER_ALIGNMENT - 1);

	size_t start = atomic_fetch_add(&publisher->used, size);
	const size_t next = (start / FILL_BYTES + 1) * FILL_BYTES;

	/* One call fills many pages for the price of a few faults. */
	if (start + size >= next && next + FILL_BYTES <= ANSWER_ARENA_BYTES)
		madvise((char *)publisher->answers + next, FILL_BYTES, MADV_POPULATE_WRITE);
	return start + size <= ANSWER_ARENA_BYTES
		       ? memset((char *)publisher->answers + start, 0, size)
		       : NULL;
}

static struct answer_key *add_key(struct publisher *publisher, answer_ref scope, const void *bytes,
				  size_t size)
{
	struct answers *answers = publisher->answers;
	_Atomic answer_ref *bucket = &answers->buckets[answer_bucket(answers, scope, bytes, size)];
	struct answer_key *key = allocate(publisher, offsetof(struct answer_key, bytes) + size);

	if (!key)
		return NULL;
	key->scope = scope;
	key->size = (uint8_t)size;
	memcpy(key->bytes, bytes, size);
	key->next = *bucket;
	while (!atomic_compare_exchange_weak(bucket, &key->next, ref_of(publisher, key)))
		continue;
	return key;
}

/* A key that has sunk too deep to be found here is lost to guests as well. */
static void set_key(struct publisher *publisher, answer_ref scope, const void *bytes, size_t size,
		    uint64_t value)
{
	struct answer_key *key = answer_find(publisher->answers, scope, bytes, size);

	if (!key && answer_ref_in(value) != ANSWER_UNKNOWN)
		key = add_key(publisher, scope, bytes, size);
	if (key)
		key->value = value;
}

static void copy_generations(const struct vfs *vfs, struct answers *answers)
{
	for (int kind = 0; kind < GENERATION_KINDS; kind++)
		answers->generations[kind] = vfs->generations[kind];
}

void answers_note_generations(struct vfs *vfs)
{
	scoped_lock(&vfs->identities_lock);
	if (vfs->publisher)
		copy_generations(vfs, vfs->publisher->answers);
}

static struct answer_time time_for(struct timespec time)
{
	return (struct answer_time){time.tv_sec, time.tv_nsec};
}

static struct answer_status status_for(const struct node *node)
{
	const struct attributes *attr = &node->state.attr;

	return (struct answer_status){
		.device = node->device,
		.inode = node->inode,
		.size = attr->size,
		.blocks = attr->blocks,
		.atime = time_for(attr->atime),
		.mtime = time_for(attr->mtime),
		.ctime = time_for(attr->ctime),
		.birth = time_for(node->birth),
		.links = attr->links,
		.uid = attr->uid,
		.gid = attr->gid,
		.mode = attr->mode,
	};
}

void answers_update_node(struct vfs *vfs, struct node *node)
{
	const struct node_state *state = &node->state;
	struct answer_node *record = node->answer;

	if (!record)
		return;
	record->granted = (uint8_t)permission_certain(vfs, node);
	record->as_on_host = state->source == SOURCE_HOST && node->type == S_IFREG &&
			     state->link_delta == 0 && !node->mount->is_file &&
			     !withhold_has_copy(node);
	record->version++;
	record->status = status_for(node);
	/* Writes to a backing file are not seen, and a record has no room for a device's number. */
	if (state->backing || state->attr.rdev)
		record->expires = 0;
	else
		record->expires = state->source == SOURCE_HOST ? node->expires : ANSWER_FOREVER;
	record->version++;
}

void answers_forget_directory(struct node *node)
{
	struct answer_node *record = atomic_exchange(&node->answer, NULL);

	if (!record)
		return;
	record->granted = 0;
	record->version++;
	record->expires = 0;
	record->version++;
}

static struct answer_node *record_of(struct vfs *vfs, struct node *node)
{
	if (node->answer || mount_is_kernel(node->mount))
		return node->answer;

	size_t link_size = node->link ? strlen(node->link) : 0;

	scoped_lock(&node->lock);

	struct answer_node *record =
		node->answer
			? NULL
			: allocate(vfs->publisher, offsetof(struct answer_node, link) + link_size);

	if (record) {
		record->type = (uint16_t)node->type;
		record->link_size = (uint16_t)link_size;
		if (link_size > 0)
			memcpy(record->link, node->link, link_size);
		node->answer = record;
		answers_update_node(vfs, node);
	}
	if (record && node == vfs->root)
		vfs->publisher->answers->root = ref_of(vfs->publisher, record);
	return node->answer;
}

/* As long as lookup_child() would not ask the host. */
static uint64_t lifetime_of(const struct entry *entry)
{
	struct node *node = entry->node;

	if (entry->changed)
		return node && node->directory && node->origin ? node->expires : ANSWER_FOREVER;
	if (entry->fixed && node && node->from_view)
		return ANSWER_FOREVER;
	return entry->incarnation == entry->parent->directory->incarnation ? entry->expires : 0;
}

void answers_note_name(struct vfs *vfs, struct entry *entry)
{
	struct publisher *publisher = vfs->publisher;
	answer_ref scope =
		publisher ? ref_of(publisher, record_of(vfs, entry->parent)) : ANSWER_UNKNOWN;

	if (scope == ANSWER_UNKNOWN)
		return;

	struct answer_node *record = entry->node ? record_of(vfs, entry->node) : NULL;

	if (!entry->answer || entry->answer->scope != scope)
		entry->answer = add_key(publisher, scope, entry->name, strlen(entry->name));
	if (!entry->answer)
		return;
	if (record)
		record->home = ref_of(publisher, entry->answer);
	entry->answer->value = value_of(entry->node ? ref_of(publisher, record) : ANSWER_MISSING,
					lifetime_of(entry));
}

void answers_forget_name(struct entry *entry)
{
	if (entry->answer)
		entry->answer->value = ANSWER_UNKNOWN;
}

static void note_descriptor(struct vfs *vfs, struct file_id id, struct node *node, uint64_t flags)
{
	struct publisher *publisher = vfs->publisher;

	if (publisher)
		set_key(publisher, SCOPE_DESCRIPTORS, &id, sizeof(id),
			value_of(ref_of(publisher, node ? node->answer : NULL), flags));
}

void answers_note_file(struct vfs *vfs, struct file_id id, struct node *node)
{
	struct answer_node *record = node ? node->answer : NULL;

	note_descriptor(vfs, id, record && record->as_on_host ? node : NULL, 0);
}

void answers_note_stand_in(struct vfs *vfs, struct file_id id, struct node *node, bool at_end)
{
	note_descriptor(vfs, id, node, DESCRIPTOR_STAND_IN | (at_end ? DESCRIPTOR_AT_END : 0));
}

void answers_note_cwd(const struct vfs_caller *caller)
{
	struct publisher *publisher = caller->vfs->publisher;

	if (!publisher)
		return;

	uint64_t moves =
		publisher->answers->moves; /* read first, so a change in between voids it */
	answer_ref cwd = ref_of(publisher, record_of(caller->vfs, context_cwd(caller->context)));

	set_key(publisher, SCOPE_TASKS, &caller->tid, sizeof(caller->tid), value_of(cwd, moves));
}

void vfs_task_begins(struct vfs *vfs, pid_t tid)
{
	struct publisher *publisher = vfs->publisher;

	if (!publisher)
		return;

	scoped_session(vfs);
	set_key(publisher, SCOPE_TASKS, &tid, sizeof(tid), ANSWER_UNKNOWN);
}

void answers_note_way(struct vfs *vfs, struct node *directory)
{
	struct entry *home = vfs->publisher ? directory->home : NULL;

	/* The bound is for a way that renames keep lengthening. */
	for (int depth = 0; home && depth < PATH_MAX / 2; depth++, home = home->parent->home) {
		scoped_lock(&home->parent->directory->lock);
		if (!home->answer || answer_ref_in(home->answer->value) == ANSWER_UNKNOWN)
			answers_note_name(vfs, home);
	}
}

void answers_note_move(struct vfs *vfs)
{
	struct publisher *publisher = vfs->publisher;

	if (publisher)
		publisher->answers->moves++;
}

bool answers_are_full(struct vfs *vfs)
{
	struct publisher *publisher = vfs->publisher;

	return publisher && publisher->used > ANSWER_ARENA_BYTES;
}

void answers_reset(struct vfs *vfs)
{
	struct publisher *publisher = vfs->publisher;

	if (!publisher)
		return;

	struct answers *answers = publisher->answers;

	answers->epoch++;
	answers->root = ANSWER_UNKNOWN;
	memset(answers->buckets, 0, sizeof(answers->buckets));
	publisher->used = sizeof(*answers);
	answers->epoch++;
	for_each_node(node, vfs) {
		node->answer = NULL;
		if (node->directory) {
			for_each_entry(entry, node->directory)
				entry->answer = NULL;
		}
	}
}

/* After the seal nobody can write to it, or map it to write, but through this mapping. */
static int map_sealed(const struct vfs *vfs, struct host_fd file, struct answers **out)
{
	const int seals = F_SEAL_FUTURE_WRITE | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL;
	struct answers *answers = ftruncate(file.raw, ANSWERS_BYTES) < 0
					  ? MAP_FAILED
					  : mmap(NULL, ANSWERS_BYTES, PROT_READ | PROT_WRITE,
						 MAP_SHARED, file.raw, 0);

	if (answers == MAP_FAILED)
		return last_error();
	if (fcntl(file.raw, F_ADD_SEALS, seals) < 0 ||
	    getrandom(&answers->seed, sizeof(answers->seed), 0) < 0) {
		munmap(answers, ANSWERS_BYTES);
		return -ENOMEM;
	}
	copy_generations(vfs, answers);
	*out = answers;
	return 0;
}

static int create(struct vfs *vfs)
{
	scoped_free struct publisher *publisher = calloc(1, sizeof(*publisher));
	scoped_fd file = HOST_FD_NONE;
	int err = publisher ? host_fd_adopt(memfd_create("cordon-answers",
							 MFD_CLOEXEC | MFD_ALLOW_SEALING),
					    &file)
			    : -ENOMEM;

	if (err == 0)
		err = map_sealed(vfs, file, &publisher->answers);
	if (err != 0)
		return err;
	publisher->file = host_fd_move(&file);
	publisher->used = sizeof(struct answers);
	vfs->publisher = move_pointer(&publisher);
	return 0;
}

int vfs_answers_open(struct vfs *vfs, struct host_fd *out)
{
	scoped_lock(&vfs->identities_lock);

	int err = vfs->publisher ? 0 : create(vfs);

	return err < 0 ? err : host_fd_duplicate(vfs->publisher->file, out);
}

void answers_destroy(struct vfs *vfs)
{
	struct publisher *publisher = vfs->publisher;

	if (!publisher)
		return;
	munmap(publisher->answers, ANSWERS_BYTES);
	host_fd_close(&publisher->file);
	free(publisher);
}
