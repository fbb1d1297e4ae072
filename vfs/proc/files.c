#include "vfs/proc/files.h"

#include <stdio.h>
#include <sys/mman.h>

static proc_writer *const writers[TASK_FILE_SOURCES] = {
	[FROM_AUXV] = proc_write_auxv,		 [FROM_CMDLINE] = proc_write_cmdline,
	[FROM_COMM] = proc_write_comm,		 [FROM_MAPS] = proc_write_maps,
	[FROM_MOUNTINFO] = proc_write_mountinfo, [FROM_STATUS] = proc_write_status,
};

/* Its label tells later which file it is. Programs check that it is open for reading only. */
int vfs_seal_kernel_file(const char *path, const void *text, size_t size, struct host_fd *out)
{
	scoped_fd sealed = HOST_FD_NONE;
	char label[128];

	snprintf(label, sizeof(label), SYNTHETIC_PREFIX "%.100s", path);

	const int err = host_fd_sealed(label, 0, text, size, &sealed);

	return err < 0 ? err : reopen_descriptor(sealed, O_RDONLY, out);
}

/* `write` may be NULL, and so may `fixed`, which comes after what that writes. */
static int open_written(struct node *node, const char *name, proc_writer *write, const char *fixed,
			struct host_fd *out)
{
	scoped_writer text = {0};
	char path[PATH_MAX];
	bool deleted;
	int err = write ? write(node->proc->tid, name, &text) : 0;

	if (fixed)
		wire_put_raw(&text, fixed, strlen(fixed));
	if (err == 0)
		err = text.failed ? -ENOMEM : node_path(node, path, &deleted);
	return err < 0 ? err : vfs_seal_kernel_file(path, text.data, text.size, out);
}

static int open_file(struct node *node, const struct task_file *file, struct host_fd *out)
{
	const pid_t tid = node->proc->tid;
	struct vfs_task task;

	if (strcmp(file->name, "stat") == 0 && vfs.guests.describe(tid, &task) == 0 && task.is_init)
		return open_written(node, "stat", proc_write_stat_of_init, NULL, out);
	if (file->source == FROM_HOST)
		return vfs.guests.open_proc(tid, file->name, O_RDONLY, out);
	return open_written(node, file->name, writers[file->source], file->text, out);
}

int proc_open(struct node *node, struct host_fd *out)
{
	const int number = node->proc->number;
	char name[32];

	if (node->proc->kind == PROC_OF_VIEW) {
		const struct view_part *part = &vfs.view.parts[number];

		return part->kind == VIEW_KERNEL_REPORT
			       ? number + 1
			       : vfs_seal_kernel_file(part->path, part->text, view_file_size(part),
						      out);
	}
	snprintf(name, sizeof(name), "fdinfo/%d", number);

	const int err = node->proc->kind == PROC_FILE
				? open_file(node, &vfs.view.task_files[number], out)
				: open_written(node, name, proc_write_fdinfo, NULL, out);

	return err == -ESRCH ? -ENOENT : err;
}

bool proc_is_writable(const struct node *node)
{
	return node->proc && node->proc->kind == PROC_FILE && node->type == S_IFREG &&
	       (vfs.view.task_files[node->proc->number].mode & S_IWUSR);
}

/* Neither reaches the kernel: a score is dropped, and a name can come only from its process. */
int proc_open_to_write(const struct vfs_caller *caller, struct node *node, struct host_fd *out)
{
	const bool is_name = vfs.view.task_files[node->proc->number].source == FROM_COMM;
	struct vfs_task task;

	if (!vfs.guests.open_name || vfs.guests.describe(node->proc->tid, &task) < 0 ||
	    task.is_init || (is_name && task.pid != caller->pid))
		return -EACCES;
	return is_name ? vfs.guests.open_name(node->proc->tid, out)
		       : host_fd_adopt(memfd_create("dropped", MFD_CLOEXEC), out);
}
