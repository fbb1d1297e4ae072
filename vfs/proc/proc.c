#include "vfs/proc/proc.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>

#include "base/number.h"
#include "vfs/lower/lookup.h"
#include "vfs/tree/external.h"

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

static int describe(struct vfs *vfs, pid_t tid, struct vfs_task *out)
{
	return tid > 0 && vfs->guests.describe(vfs->guests.self, tid, out) == 0 ? 0 : -ENOENT;
}

typedef int address_visitor(void *self, const char *name, struct proc_address address);

static int each_in_task(struct vfs *vfs, struct proc_address task, address_visitor *visit,
			void *self)
{
	struct vfs_task info;
	int result = describe(vfs, task.tid, &info);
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
static struct proc_address address_of(struct vfs *vfs, struct proc_address parent, const char *name)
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
		else if (describe(vfs, number, &task) == 0)
			search.found = (struct proc_address){PROC_PROCESS, number, 0};
		break;
	case PROC_THREADS:
		if (describe(vfs, number, &task) == 0 && describe(vfs, parent.tid, &owner) == 0 &&
		    task.pid == owner.pid)
			search.found = (struct proc_address){PROC_THREAD, number, 0};
		break;
	case PROC_DESCRIPTORS:
	case PROC_DESCRIPTIONS:
		if (number >= 0 &&
		    vfs->guests.stat_descriptor(vfs->guests.self, parent.tid, number, &status) == 0)
			search.found = (struct proc_address){parent.kind + 1, parent.tid, number};
		break;
	default:
		each_in_task(vfs, parent, match_name, &search);
	}
	return search.found;
}

int proc_refresh(struct vfs *vfs, struct entry *entry)
{
	struct node *parent = entry->parent;
	struct proc_address address = address_of(vfs, parent->proc, entry->name);

	if (address.kind == PROC_NONE)
		entry->node = NULL;
	if (address.kind == PROC_NONE || entry->node)
		return 0;

	struct node *node = node_create_own(vfs, SOURCE_SYNTHETIC, mode_of(address), NULL);

	if (!node)
		return -ENOMEM;
	node->proc = address;
	node->inode = inode_of(address);
	node->device = parent->device;
	node->mount = parent->mount;
	node->home = entry;
	node->state.attr.size = address.kind == PROC_DESCRIPTOR ? 64 : 0;
	if (node->directory) {
		node->directory->kind = DIRECTORY_PROC;
		node->state.attr.links = 1; /* not counted */
	}
	entry->node = node;
	return 0;
}

struct lister {
	struct name_visitor visitor;
	struct proc_address pattern;
};

static int list_address(void *self, const char *name, struct proc_address address)
{
	const struct lister *lister = self;

	return lister->visitor.visit(
		lister->visitor.self,
		&(struct dir_name){name, inode_of(address), IFTODT(mode_of(address))});
}

static int list_descriptor(void *self, int number)
{
	struct lister *lister = self;

	lister->pattern.number = number;
	return list_address(lister, decimal((unsigned)number).text, lister->pattern);
}

static int compare_ids(const void *left, const void *right)
{
	return *(const pid_t *)left - *(const pid_t *)right;
}

static int list_tasks(struct vfs *vfs, pid_t pid, struct lister *lister)
{
	scoped_writer list = {0};
	int result = 0;

	vfs->guests.list(vfs->guests.self, pid, &list);
	if (pid == 0 && vfs->guests.list_zombies)
		vfs->guests.list_zombies(vfs->guests.self, &list);
	else if (pid != 0 && list.size == 0)
		wire_put_raw(&list, &pid, sizeof(pid));
	if (list.failed || list.size == 0)
		return list.failed ? -ENOMEM : 0;

	pid_t *ids = (pid_t *)list.data;
	size_t count = list.size / sizeof(pid_t);

	qsort(ids, count, sizeof(pid_t), compare_ids);
	for (size_t i = 0; i < count && result == 0; i++) {
		if (i == 0 || ids[i] != ids[i - 1])
			result = list_address(
				lister, decimal((unsigned)ids[i]).text,
				(struct proc_address){pid ? PROC_THREAD : PROC_PROCESS, ids[i], 0});
	}
	return result;
}

int proc_list(struct vfs *vfs, struct node *directory, struct name_visitor visitor)
{
	struct proc_address address = directory->proc;
	struct lister lister = {visitor, {address.kind + 1, address.tid, 0}};
	struct vfs_task task;
	int result;

	switch (address.kind) {
	case PROC_NONE:
		result = list_address(&lister, "self", (struct proc_address){PROC_SELF, 0, 0});
		if (result == 0)
			result = list_address(&lister, "thread-self",
					      (struct proc_address){PROC_THREAD_SELF, 0, 0});
		return result != 0 ? result : list_tasks(vfs, 0, &lister);
	case PROC_THREADS:
		result = describe(vfs, address.tid, &task);
		return result < 0 ? result : list_tasks(vfs, task.pid, &lister);
	case PROC_DESCRIPTORS:
	case PROC_DESCRIPTIONS:
		result = descriptor_each(vfs, address.tid, list_descriptor, &lister);
		return result == -ESRCH ? -ENOENT : result;
	default:
		return each_in_task(vfs, address, list_address, &lister);
	}
}

static int descend(struct vfs *vfs, const char *name, struct place *place)
{
	int err = lookup_child(vfs, place->node, name, &place->entry, &place->node);

	return err == 0 && !place->node ? -ENOENT : err;
}

static int follow_self(const struct vfs_caller *caller, struct node *link, struct place *place)
{
	place->node = node_parent(link);

	int err = descend(caller->vfs, decimal((unsigned)caller->pid).text, place);

	if (err < 0 || link->proc.kind == PROC_SELF)
		return err;
	err = descend(caller->vfs, "task", place);
	return err < 0 ? err : descend(caller->vfs, decimal((unsigned)caller->tid).text, place);
}

int proc_follow(const struct vfs_caller *caller, struct node *link, struct place *place)
{
	struct proc_address address = link->proc;
	struct vfs *vfs = caller->vfs;
	struct vfs_task task;

	if (address.kind == PROC_SELF || address.kind == PROC_THREAD_SELF)
		return follow_self(caller, link, place);
	if (describe(vfs, address.tid, &task) < 0 || task.is_init || task.is_zombie)
		return -ENOENT;
	place->entry = NULL;
	if (address.kind == PROC_DESCRIPTOR) {
		if (descriptor_identify(vfs, address.tid, address.number, &place->descriptor) < 0)
			return -ENOENT;
		place->end = END_DESCRIPTOR;
		place->node = place->descriptor.node;
		return 0;
	}
	place->end = END_DOT;
	if (address.kind == PROC_ROOT)
		place->node = vfs->root;
	else
		place->node = address.kind == PROC_CWD ? task.cwd : task.program;
	return place->node ? 0 : -ENOENT;
}

int proc_readlink(const struct vfs_caller *caller, struct node *link, char out[PATH_MAX])
{
	static const char suffix[] = " (deleted)";
	struct vfs_task task;
	struct place place;
	bool deleted;

	if (link->proc.kind == PROC_SELF)
		return snprintf(out, PATH_MAX, "%d", caller->pid);
	if (link->proc.kind == PROC_THREAD_SELF)
		return snprintf(out, PATH_MAX, "%d/task/%d", caller->pid, caller->tid);
	if (link->proc.kind == PROC_EXE && describe(caller->vfs, link->proc.tid, &task) == 0 &&
	    !task.program)
		return snprintf(out, PATH_MAX, "/memfd:program%s", suffix);

	int err = proc_follow(caller, link, &place);

	if (err < 0)
		return err;
	if (!place.node)
		return foreign_name(caller->vfs, &place.descriptor, out);

	int length = node_path(place.node, out, &deleted);

	if (length < 0 || !deleted)
		return length;
	if ((size_t)length + sizeof(suffix) > PATH_MAX)
		return -ENAMETOOLONG;
	memcpy(out + length, suffix, sizeof(suffix));
	return length + (int)strlen(suffix);
}
