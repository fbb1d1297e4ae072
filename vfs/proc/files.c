#include "vfs/proc/files.h"

#include <stdio.h>
#include <sys/mman.h>

const struct proc_file proc_files[] = {
	{"auxv", 0400, false, proc_write_auxv, NULL},
	{"cgroup", 0444, true, NULL, "0::/\n"},
	{"children", 0444, false, NULL, NULL},
	{"cmdline", 0444, true, proc_write_cmdline, NULL},
	{"comm", 0644, true, proc_write_comm, NULL},
	{"coredump_filter", 0444, false, NULL, NULL},
	{"cpuset", 0444, true, NULL, "/\n"},
	{"environ", 0400, false, NULL, NULL},
	{"gid_map", 0444, true, NULL, NULL},
	{"io", 0400, false, NULL, NULL},
	{"limits", 0444, false, NULL, NULL},
	{"loginuid", 0444, true, NULL, "4294967295"},
	{"maps", 0444, false, proc_write_maps, NULL},
	{"mountinfo", 0444, true, proc_write_mountinfo, NULL},
	{"mounts", 0444, true, proc_write_mounts, NULL},
	{"net", S_IFLNK | 0777, true, NULL, "/proc/1/net"},
	{"ns", S_IFLNK | 0777, true, NULL, "/proc/1/ns"},
	{"oom_adj", 0444, true, NULL, NULL},
	{"oom_score", 0444, true, NULL, NULL},
	{"oom_score_adj", 0644, true, NULL, NULL},
	{"personality", 0400, false, NULL, NULL},
	{"schedstat", 0444, true, NULL, NULL},
	{"sessionid", 0444, true, NULL, "4294967295"},
	{"setgroups", 0444, true, NULL, NULL},
	{"smaps", 0444, false, proc_write_maps, NULL},
	{"smaps_rollup", 0444, false, NULL, NULL},
	{"stat", 0444, true, NULL, NULL},
	{"statm", 0444, true, NULL, NULL},
	{"status", 0444, true, proc_write_status, NULL},
	{"uid_map", 0444, true, NULL, NULL},
	{"wchan", 0444, true, NULL, "0"},
};
const size_t proc_file_count = ARRAY_LENGTH(proc_files);

/* Its label tells later which file it is. Programs check that it is open for reading only. */
int vfs_seal_kernel_file(const char *path, const void *text, size_t size, struct host_fd *out)
{
	scoped_fd sealed = HOST_FD_NONE;
	char label[128];

	snprintf(label, sizeof(label), SYNTHETIC_PREFIX "%.100s", path);

	const int err = host_fd_sealed(label, 0, text, size, &sealed);

	return err < 0 ? err : reopen_descriptor(sealed, O_RDONLY, out);
}

static int open_written(struct node *node, const struct proc_file *file, struct host_fd *out)
{
	scoped_writer text = {0};
	char path[PATH_MAX];
	bool deleted;
	int err = file->write ? file->write(node->proc->tid, file->name, &text) : 0;

	if (file->text)
		wire_print(&text, "%s", file->text);
	if (err == 0)
		err = text.failed ? -ENOMEM : node_path(node, path, &deleted);
	return err < 0 ? err : vfs_seal_kernel_file(path, text.data, text.size, out);
}

static int open_file(struct node *node, const struct proc_file *file, struct host_fd *out)
{
	const pid_t tid = node->proc->tid;
	struct vfs_task task;

	if (strcmp(file->name, "stat") == 0 && vfs.guests.describe(tid, &task) == 0 && task.is_init)
		return open_written(
			node, &(struct proc_file){"stat", .write = proc_write_stat_of_init}, out);
	return file->write || file->text ? open_written(node, file, out)
					 : vfs.guests.open_proc(tid, file->name, O_RDONLY, out);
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

	const int err =
		node->proc->kind == PROC_FILE
			? open_file(node, &proc_files[number], out)
			: open_written(node, &(struct proc_file){name, .write = proc_write_fdinfo},
				       out);

	return err == -ESRCH ? -ENOENT : err;
}

bool proc_is_writable(const struct node *node)
{
	return node->proc && node->proc->kind == PROC_FILE && node->type == S_IFREG &&
	       (proc_files[node->proc->number].mode & S_IWUSR);
}

/* Neither reaches the kernel: a score is dropped, and a name can come only from its process. */
int proc_open_to_write(const struct vfs_caller *caller, struct node *node, struct host_fd *out)
{
	const bool is_name = proc_files[node->proc->number].write == proc_write_comm;
	struct vfs_task task;

	if (!vfs.guests.open_name || vfs.guests.describe(node->proc->tid, &task) < 0 ||
	    task.is_init || (is_name && task.pid != caller->pid))
		return -EACCES;
	return is_name ? vfs.guests.open_name(node->proc->tid, out)
		       : host_fd_adopt(memfd_create("dropped", MFD_CLOEXEC), out);
}
