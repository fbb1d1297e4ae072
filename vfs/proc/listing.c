#include "vfs/proc/listing.h"

#include <dirent.h>

static int list_address(void *self, const char *name, struct proc_address address)
{
	const struct name_visitor *visitor = self;
	const struct dir_name found = {name, proc_inode_of(address), IFTODT(proc_mode_of(address))};

	return visitor->visit(visitor->self, &found);
}

static int list_descriptors(struct proc_address directory, struct name_visitor *visitor)
{
	scoped_vector struct fd_numbers numbers = {0};
	struct proc_address address = {directory.kind + 1, directory.tid, 0};
	int result = descriptor_list(directory.tid, &numbers);

	if (vfs.guests.drop_held)
		vfs.guests.drop_held(directory.tid, numbers.items, &numbers.count);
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

int proc_list(struct node *directory, struct name_visitor visitor)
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
		return vfs.guests.describe(address.tid, &task) < 0 ? -ENOENT
								   : list_tasks(task.pid, &visitor);
	case PROC_DESCRIPTORS:
	case PROC_DESCRIPTIONS:
		return list_descriptors(address, &visitor);
	default:
		return proc_each_in_task(address, list_address, &visitor);
	}
}

static int count_name(void *count, UNUSED const struct dir_name *found)
{
	++*(uint32_t *)count;
	return 0;
}

void proc_complete_status(struct proc_address address, struct statx *status)
{
	uint32_t count = 0;
	struct name_visitor counter = {count_name, &count};
	struct description description;
	struct vfs_task task;

	if (address.kind == PROC_THREADS && vfs.guests.describe(address.tid, &task) == 0 &&
	    list_tasks(task.pid, &counter) == 0)
		status->stx_nlink = 2 + count;
	if (address.kind == PROC_DESCRIPTORS && list_descriptors(address, &counter) == 0)
		status->stx_size = count;
	/* R_OK and W_OK are the bits of a mode, and each comes with X_OK. */
	if (address.kind == PROC_DESCRIPTOR &&
	    descriptor_describe(address.tid, address.number, &description) == 0)
		status->stx_mode = (uint16_t)(S_IFLNK | (access_for(description.flags & O_ACCMODE) |
							 X_OK) << 6);
}
