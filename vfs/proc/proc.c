#include "vfs/proc/proc.h"

#include <dirent.h>

#include "vfs/lower/lookup.h"

static const struct {
	const char *name;
	enum proc_kind kind;
} task_entries[] = {
	{"task", PROC_THREADS}, {"fd", PROC_DESCRIPTORS}, {"fdinfo", PROC_DESCRIPTIONS},
	{"cwd", PROC_CWD},	{"exe", PROC_EXE},	  {"root", PROC_ROOT},
};

static mode_t mode_of(struct proc_address address)
{
	switch (address.kind) {
	case PROC_PROCESS:
	case PROC_THREAD:
	case PROC_THREADS:
	case PROC_DESCRIPTIONS:
		return S_IFDIR | 0555;
	case PROC_DESCRIPTORS:
		return S_IFDIR | 0500;
	case PROC_DESCRIPTOR:
		return S_IFLNK | 0700;
	case PROC_DESCRIPTION:
		return S_IFREG | 0444;
	case PROC_FILE:
		return S_IFREG | proc_files[address.number].mode;
	default:
		return S_IFLNK | 0777;
	}
}

/* Listings make no nodes, so the number comes from the address. */
static uint64_t inode_of(struct proc_address address)
{
	return (uint64_t)address.tid << 28 | (uint64_t)(address.number & 0xffffff) << 4 |
	       (uint64_t)address.kind;
}

static int describe(pid_t tid, struct vfs_task *out)
{
	return tid > 0 && vfs.guests.describe(tid, out) == 0 ? 0 : -ENOENT;
}

typedef int address_visitor(void *self, const char *name, struct proc_address address);

static int each_in_task(struct proc_address task, address_visitor *visit, void *self)
{
	struct vfs_task info;
	int result = describe(task.tid, &info);
	bool in_full = result == 0 && !info.is_init && !info.is_zombie;

	for (size_t i = 0; i < ARRAY_LENGTH(task_entries) && result == 0; i++) {
		enum proc_kind kind = task_entries[i].kind;

		if (kind == PROC_THREADS ? task.kind == PROC_PROCESS : in_full)
			result = visit(self, task_entries[i].name,
				       (struct proc_address){kind, task.tid, 0});
	}
	for (size_t i = 0; i < proc_file_count && result == 0; i++) {
		if (in_full || proc_files[i].of_init_too)
			result = visit(self, proc_files[i].name,
				       (struct proc_address){PROC_FILE, task.tid, (int)i});
	}
	return result;
}

struct search {
	const char *name;
	struct proc_address found;
};

static int match_name(void *self, const char *name, struct proc_address address)
{
	struct search *search = self;

	if (strcmp(name, search->name) != 0)
		return 0;
	search->found = address;
	return 1;
}

/* Its kind is PROC_NONE if there is no such name. */
static struct proc_address address_of(struct proc_address parent, const char *name)
{
	struct search search = {.name = name};
	int number = parse_index(name);
	struct vfs_task task;
	struct vfs_task owner;
	struct statx status;

	switch (parent.kind) {
	case PROC_NONE:
		if (strcmp(name, "self") == 0)
			search.found.kind = PROC_SELF;
		else if (strcmp(name, "thread-self") == 0)
			search.found.kind = PROC_THREAD_SELF;
		else if (describe(number, &task) == 0)
			search.found = (struct proc_address){PROC_PROCESS, number, 0};
		break;
	case PROC_THREADS:
		if (describe(number, &task) == 0 && describe(parent.tid, &owner) == 0 &&
		    task.pid == owner.pid)
			search.found = (struct proc_address){PROC_THREAD, number, 0};
		break;
	case PROC_DESCRIPTORS:
	case PROC_DESCRIPTIONS:
		if (number >= 0 && vfs.guests.stat_descriptor(parent.tid, number, &status) == 0)
			search.found = (struct proc_address){parent.kind + 1, parent.tid, number};
		break;
	default:
		each_in_task(parent, match_name, &search);
	}
	return search.found;
}

/* /proc itself has the kind PROC_NONE. */
static struct proc_address address_of_directory(const struct node *directory)
{
	return directory->proc ? *directory->proc : (struct proc_address){0};
}

static int refresh(struct entry *entry)
{
	struct node *parent = entry->parent;
	struct proc_address address = address_of(address_of_directory(parent), entry->name);

	if (address.kind == PROC_NONE)
		entry->node = NULL;
	if (address.kind == PROC_NONE || entry->node)
		return 0;

	struct node *node = node_create_own(SOURCE_SYNTHETIC, mode_of(address), NULL);

	if (node)
		node->proc = vfs_allocate(sizeof(address));
	if (!node || !node->proc)
		return -ENOMEM;
	*node->proc = address;
	node->inode = inode_of(address);
	node->device = parent->device;
	node->mount = parent->mount;
	node->home = entry;
	node->state.attr.size = address.kind == PROC_DESCRIPTOR ? 64 : 0;
	if (node->directory) {
		node->directory->ops = &proc_directory_ops;
		node->state.attr.links = 1; /* not counted */
	}
	entry->node = node;
	return 0;
}

static int list_address(void *self, const char *name, struct proc_address address)
{
	const struct name_visitor *visitor = self;
	const struct dir_name found = {name, inode_of(address), IFTODT(mode_of(address))};

	return visitor->visit(visitor->self, &found);
}

static int list_descriptors(struct proc_address directory, struct name_visitor *visitor)
{
	scoped_vector struct fd_numbers numbers = {0};
	struct proc_address address = {directory.kind + 1, directory.tid, 0};
	int result = descriptor_list(directory.tid, &numbers);

	for (size_t i = 0; i < numbers.count && result == 0; i++) {
		address.number = numbers.items[i];
		result = list_address(visitor, decimal((unsigned)address.number).text, address);
	}
	return result == -ESRCH ? -ENOENT : result;
}

static int compare_ids(const void *left, const void *right)
{
	return *(const pid_t *)left - *(const pid_t *)right;
}

static int list_tasks(pid_t pid, struct name_visitor *visitor)
{
	scoped_vector struct pid_list ids = vfs.guests.list(pid);
	struct proc_address address = {pid ? PROC_THREAD : PROC_PROCESS, 0, 0};
	int result = 0;

	if (pid == 0 && vfs.guests.list_zombies)
		vfs.guests.list_zombies(&ids);
	else if (pid != 0 && ids.count == 0)
		vector_push(&ids, pid);
	if (ids.failed || ids.count == 0)
		return ids.failed ? -ENOMEM : 0;
	qsort(ids.items, ids.count, sizeof(pid_t), compare_ids);
	for (size_t i = 0; i < ids.count && result == 0; i++) {
		address.tid = ids.items[i];
		if (i == 0 || address.tid != ids.items[i - 1])
			result =
				list_address(visitor, decimal((unsigned)address.tid).text, address);
	}
	return result;
}

static int list(struct node *directory, struct name_visitor visitor)
{
	struct proc_address address = address_of_directory(directory);
	struct vfs_task task;
	int result;

	switch (address.kind) {
	case PROC_NONE:
		result = list_address(&visitor, "self", (struct proc_address){PROC_SELF, 0, 0});
		if (result == 0)
			result = list_address(&visitor, "thread-self",
					      (struct proc_address){PROC_THREAD_SELF, 0, 0});
		return result != 0 ? result : list_tasks(0, &visitor);
	case PROC_THREADS:
		result = describe(address.tid, &task);
		return result < 0 ? result : list_tasks(task.pid, &visitor);
	case PROC_DESCRIPTORS:
	case PROC_DESCRIPTIONS:
		return list_descriptors(address, &visitor);
	default:
		return each_in_task(address, list_address, &visitor);
	}
}

const struct directory_ops proc_directory_ops = {refresh, list};

static int descend(const char *name, struct place *place)
{
	int err = lookup_name(place->node, name, true, &place->entry, &place->node);

	return err == 0 && !place->node ? -ENOENT : err;
}

static int follow_self(const struct vfs_caller *caller, struct node *link, struct place *place)
{
	place->node = node_parent(link);

	int err = descend(decimal((unsigned)caller->pid).text, place);

	if (err < 0 || link->proc->kind == PROC_SELF)
		return err;
	err = descend("task", place);
	return err < 0 ? err : descend(decimal((unsigned)caller->tid).text, place);
}

int proc_follow(const struct vfs_caller *caller, struct node *link, struct place *place)
{
	struct proc_address address = *link->proc;
	struct vfs_task task;

	if (address.kind == PROC_SELF || address.kind == PROC_THREAD_SELF)
		return follow_self(caller, link, place);
	if (describe(address.tid, &task) < 0 || task.is_init || task.is_zombie)
		return -ENOENT;
	place->entry = NULL;
	if (address.kind == PROC_DESCRIPTOR) {
		if (descriptor_identify(address.tid, address.number, &place->descriptor) < 0)
			return -ENOENT;
		place->end = END_DESCRIPTOR;
		place->node = place->descriptor.node;
		return 0;
	}
	place->end = END_DOT;
	if (address.kind == PROC_ROOT)
		place->node = vfs.root;
	else
		place->node = address.kind == PROC_CWD ? task.cwd : task.program;
	return place->node ? 0 : -ENOENT;
}
