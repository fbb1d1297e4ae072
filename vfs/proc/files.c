#include "vfs/proc/files.h"

#include <stdio.h>

#include "base/proc_stat.h"

const struct proc_file proc_files[] = {
	{"auxv", 0400, false, NULL},
	{"cgroup", 0444, true, proc_write_cgroup},
	{"cmdline", 0444, true, proc_write_cmdline},
	{"comm", 0644, true, proc_write_comm},
	{"environ", 0400, false, NULL},
	{"gid_map", 0444, true, NULL},
	{"io", 0400, false, NULL},
	{"limits", 0444, false, NULL},
	{"maps", 0444, false, proc_write_maps},
	{"mountinfo", 0444, true, proc_write_mountinfo},
	{"mounts", 0444, true, proc_write_mounts},
	{"oom_score", 0444, true, NULL},
	{"oom_score_adj", 0444, true, NULL},
	{"smaps", 0444, false, proc_write_maps},
	{"smaps_rollup", 0444, false, NULL},
	{"stat", 0444, true, NULL},
	{"statm", 0444, true, NULL},
	{"status", 0444, true, proc_write_status},
	{"uid_map", 0444, true, NULL},
};
const size_t proc_file_count = ARRAY_LENGTH(proc_files);

/* Init is a fork of the supervisor, so its addresses are the supervisor's too. */
static int write_stat_of_init(pid_t tid, const char *name, struct wire_writer *out)
{
	scoped_free char *text = NULL;
	ssize_t length = proc_read_host_file(tid, name, &text);

	if (length < 0)
		return (int)length;
	wire_put_raw(out, text, (size_t)(proc_stat_field(text, PROC_STAT_CODE_START) - text));
	for (int field = PROC_STAT_CODE_START; field < PROC_STAT_EXIT_CODE; field++)
		wire_print(out, "0 ");
	wire_print(out, "0\n");
	return 0;
}

static int open_written(struct node *node, const char *name, proc_writer *write,
			struct host_fd *out)
{
	scoped_writer text = {0};
	char path[PATH_MAX];
	char label[128];
	bool deleted;
	int err = write(node->proc->tid, name, &text);

	if (err == 0)
		err = text.failed ? -ENOMEM : node_path(node, path, &deleted);
	if (err < 0)
		return err;
	snprintf(label, sizeof(label), SYNTHETIC_PREFIX "%.100s", path);
	return host_fd_sealed(label, 0, text.data, text.size, out);
}

static int open_file(struct node *node, const struct proc_file *file, struct host_fd *out)
{
	const pid_t tid = node->proc->tid;
	struct vfs_task task;

	if (strcmp(file->name, "stat") == 0 && vfs.guests.describe(tid, &task) == 0 && task.is_init)
		return open_written(node, file->name, write_stat_of_init, out);
	return file->write ? open_written(node, file->name, file->write, out)
			   : vfs.guests.open_proc(tid, file->name, O_RDONLY, out);
}

int proc_open(struct node *node, struct host_fd *out)
{
	char name[32];
	int err;

	if (node->proc->kind == PROC_FILE) {
		err = open_file(node, &proc_files[node->proc->number], out);
	} else {
		snprintf(name, sizeof(name), "fdinfo/%d", node->proc->number);
		err = open_written(node, name, proc_write_fdinfo, out);
	}
	return err == -ESRCH ? -ENOENT : err;
}

bool proc_is_thread_name(const struct node *node)
{
	return node->proc && node->proc->kind == PROC_FILE &&
	       proc_files[node->proc->number].write == proc_write_comm;
}

int proc_open_to_rename(const struct vfs_caller *caller, struct node *node, struct host_fd *out)
{
	struct vfs_task task;

	if (!vfs.guests.open_name || vfs.guests.describe(node->proc->tid, &task) < 0 ||
	    task.pid != caller->pid)
		return -EACCES;
	return vfs.guests.open_name(node->proc->tid, out);
}
