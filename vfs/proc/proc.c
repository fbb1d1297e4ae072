#include "vfs/proc/proc.h"

#include "vfs/lower/lookup.h"
#include "vfs/proc/listing.h"
#include "vfs/tree/owners.h"

static const struct {
	const char *name;
	enum proc_kind kind;
} task_entries[] = {
	{"task", PROC_THREADS}, {"fd", PROC_DESCRIPTORS}, {"fdinfo", PROC_DESCRIPTIONS},
	{"cwd", PROC_CWD},	{"exe", PROC_EXE},	  {"root", PROC_ROOT},
};

mode_t proc_mode_of(struct proc_address address)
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
		return vfs.view.task_files[address.number].mode;
	default:
		return S_IFLNK | 0777;
	}
}

static int describe(pid_t tid, struct vfs_task *out)
{
	return tid > 0 && vfs.guests.describe(tid, out) == 0 ? 0 : -ENOENT;
}

int proc_each_in_task(struct proc_address task, address_visitor *visit, void *self)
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
	for (size_t i = 0; i < vfs.view.task_file_count && result == 0; i++) {
		if (in_full || vfs.view.task_files[i].of_init_too)
			result = visit(self, vfs.view.task_files[i].name,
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
		proc_each_in_task(parent, match_name, &search);
	}
	return search.found;
}

int proc_set_address(struct node *node, struct proc_address address)
{
	node->proc = vfs_allocate(sizeof(address));
	if (node->proc)
		*node->proc = address;
	return node->proc ? 0 : -ENOMEM;
}

static void take_owner_of_task(struct node *node)
{
	struct vfs_task task;

	if (!vfs_users_can_change() || describe(node->proc->tid, &task) < 0 || !task.credentials)
		return;

	struct attributes attr = node_state(node).attr;

	owner_store(&attr, credentials_owner(task.credentials), vfs.root);

	scoped_lock(&node->lock);
	node->state.attr = attr;
}

static int refresh(struct entry *entry)
{
	struct node *parent = entry->parent;
	struct proc_address address = address_of(address_of_directory(parent), entry->name);

	if (address.kind == PROC_NONE)
		entry->node = NULL;
	if (entry->node)
		take_owner_of_task(entry->node);
	if (address.kind == PROC_NONE || entry->node)
		return 0;

	const char *link = address.kind == PROC_FILE && S_ISLNK(proc_mode_of(address))
				   ? vfs.view.task_files[address.number].text
				   : NULL;
	struct node *node = node_create_own(SOURCE_SYNTHETIC, proc_mode_of(address), link);

	if (!node || proc_set_address(node, address) < 0)
		return -ENOMEM;
	node->inode = proc_inode_of(address);
	node->device = parent->device;
	node->mount = parent->mount;
	node->home = entry;
	node->state.attr.size = address.kind == PROC_DESCRIPTOR ? 64 : 0;
	if (node->directory) {
		node->directory->ops = &proc_directory_ops;
		node->state.attr.links = 1; /* not counted */
	}
	take_owner_of_task(node);
	entry->node = node;
	return 0;
}

const struct directory_ops proc_directory_ops = {refresh, proc_list};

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
