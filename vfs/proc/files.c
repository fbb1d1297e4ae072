/* The files in /proc/PID. Those that would show the host or the supervisor are written anew. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/proc_stat.h"
#include "vfs/proc/proc.h"
#include "vfs/tree/external.h"
#include "vfs/view.h"

/* smaps for the 65,530 mappings that Linux allows by default. Past it: EFBIG. */
enum {
	TEXT_LIMIT = 64 << 20
};

typedef void line_writer(struct vfs *vfs, const struct node *node, const char *line,
			 struct wire_writer *out);

static ssize_t read_host_file(struct vfs *vfs, pid_t tid, const char *name, char **text)
{
	scoped_fd fd = HOST_FD_NONE;
	int err = vfs->guests.open_proc(vfs->guests.self, tid, name, O_RDONLY, &fd);

	return err < 0 ? err : host_fd_read_all(fd, TEXT_LIMIT, text);
}

static int rewrite_lines(struct vfs *vfs, const struct node *node, const char *name,
			 line_writer *write, struct wire_writer *out)
{
	scoped_free char *text = NULL;
	ssize_t length = read_host_file(vfs, node->proc.tid, name, &text);
	char *rest = NULL;

	if (length < 0)
		return (int)length;
	for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
		write(vfs, node, line, out);
		if (out->size > TEXT_LIMIT)
			return -EFBIG;
	}
	return 0;
}

static void put_line(struct wire_writer *out, const char *line)
{
	wire_put_raw(out, line, strlen(line));
	wire_put_u8(out, '\n');
}

static bool starts_with(const char *line, const char *prefix)
{
	return strncmp(line, prefix, strlen(prefix)) == 0;
}

static void put_escaped(struct wire_writer *out, const char *text, const char *special)
{
	for (; *text; text++) {
		if (strchr(special, *text))
			wire_print(out, "\\%03o", (unsigned char)*text);
		else
			wire_put_u8(out, (uint8_t)*text);
	}
}

static bool written_name(struct vfs *vfs, const struct node *node, char out[VFS_TASK_NAME_BYTES])
{
	return vfs->guests.written_name &&
	       vfs->guests.written_name(vfs->guests.self, node->proc.tid, out);
}

static int write_comm(struct vfs *vfs, const struct node *node, struct wire_writer *out)
{
	char name[VFS_TASK_NAME_BYTES];
	scoped_free char *text = NULL;

	if (written_name(vfs, node, name)) {
		put_line(out, name);
		return 0;
	}

	ssize_t length = read_host_file(vfs, node->proc.tid, "comm", &text);

	if (length > 0)
		wire_put_raw(out, text, (size_t)length);
	return length < 0 ? (int)length : 0;
}

static void status_line(struct vfs *vfs, const struct node *node, const char *line,
			struct wire_writer *out)
{
	char name[VFS_TASK_NAME_BYTES];
	struct vfs_task task;

	/* Programs that see a tracer take it for a debugger, and break into it. */
	if (starts_with(line, "TracerPid:"))
		put_line(out, "TracerPid:\t0");
	else if (starts_with(line, "Name:") && written_name(vfs, node, name))
		wire_print(out, "Name:\t%.*s\n", (int)strcspn(name, "\n"), name);
	else if (starts_with(line, "Umask:") &&
		 vfs->guests.describe(vfs->guests.self, node->proc.tid, &task) == 0)
		wire_print(out, "Umask:\t%04o\n", task.umask);
	else
		put_line(out, line);
}

static int write_status(struct vfs *vfs, const struct node *node, struct wire_writer *out)
{
	return rewrite_lines(vfs, node, "status", status_line, out);
}

static struct node *mapped_node(struct vfs *vfs, const char *host_path)
{
	const char *name = host_path + strlen(vfs->scratch_path);
	struct statx status;

	if (name[0] != '/' || name[1] != SCRATCH_CONTENT ||
	    scratch_stat(vfs->scratch, scratch_content(strtoull(name + 2, NULL, 10)), &status) < 0)
		return NULL;
	return identity_node(vfs, file_id_of(&status));
}

/* A mapping's line has the range, the access, the offset, the device, the inode and the path. */
static void map_line(struct vfs *vfs, const struct node *node, const char *line,
		     struct wire_writer *out)
{
	const char *host_path = strchr(line, '/');
	const char *in_home = host_path ? view_rest_in_home(vfs, host_path) : NULL;
	const char *in_image = host_path ? view_path_in_image(vfs, host_path) : NULL;
	const char *device = line;
	char path[PATH_MAX];
	bool deleted = true;

	(void)node;
	if (in_home || in_image) {
		wire_put_raw(out, line, (size_t)(host_path - line));
		put_escaped(out, in_home ? vfs->home->path : "", "\n");
		put_line(out, in_home ? in_home : in_image);
		return;
	}
	if (!host_path || !starts_with(host_path, vfs->scratch_path)) {
		put_line(out, line);
		return;
	}

	struct node *file = mapped_node(vfs, host_path);
	struct file_id id =
		file ? (struct file_id){file->device, file->inode} : (struct file_id){0};

	if (!file || node_path(file, path, &deleted) < 0)
		memcpy(path, "/", 2);
	for (int field = 0; field < 3; field++)
		device += strcspn(device, " ") + 1;
	wire_print(out, "%.*s%02x:%02x %-26" PRIu64 " ", (int)(device - line), line,
		   major(id.device), minor(id.device), id.inode);
	put_escaped(out, path, "\n");
	put_line(out, deleted ? " (deleted)" : "");
}

static int write_maps(struct vfs *vfs, const struct node *node, struct wire_writer *out)
{
	return rewrite_lines(vfs, node, proc_files[node->proc.number].name, map_line, out);
}

static int write_cmdline(struct vfs *vfs, const struct node *node, struct wire_writer *out)
{
	return vfs->guests.read_arguments(vfs->guests.self, node->proc.tid, out);
}

/* Init is a fork of the supervisor, so its addresses are the supervisor's too. */
static int write_stat_of_init(struct vfs *vfs, const struct node *node, struct wire_writer *out)
{
	scoped_free char *text = NULL;
	ssize_t length = read_host_file(vfs, node->proc.tid, "stat", &text);

	if (length < 0)
		return (int)length;
	wire_put_raw(out, text, (size_t)(proc_stat_field(text, PROC_STAT_CODE_START) - text));
	for (int field = PROC_STAT_CODE_START; field < PROC_STAT_EXIT_CODE; field++)
		wire_print(out, "0 ");
	put_line(out, "0");
	return 0;
}

static bool is_stat_of_init(struct vfs *vfs, const struct node *node)
{
	struct vfs_task task;

	return node->proc.kind == PROC_FILE &&
	       strcmp(proc_files[node->proc.number].name, "stat") == 0 &&
	       vfs->guests.describe(vfs->guests.self, node->proc.tid, &task) == 0 && task.is_init;
}

static int write_cgroup(struct vfs *vfs, const struct node *node, struct wire_writer *out)
{
	(void)vfs;
	(void)node;
	put_line(out, "0::/");
	return 0;
}

static const struct {
	const char *path;
	const char *type;
} mount_points[] = {
	{"/", "cordon"},      {"/proc", "proc"},      {"/sys", "sysfs"},
	{"/dev", "devtmpfs"}, {"/dev/pts", "devpts"}, {"/dev/shm", "tmpfs"},
};

static int write_mounts(struct vfs *vfs, const struct node *node, struct wire_writer *out)
{
	(void)vfs;
	(void)node;
	for (size_t i = 0; i < ARRAY_LENGTH(mount_points); i++)
		wire_print(out, "%s %s %s rw,nosuid 0 0\n", mount_points[i].type,
			   mount_points[i].path, mount_points[i].type);
	return 0;
}

static int write_mountinfo(struct vfs *vfs, const struct node *node, struct wire_writer *out)
{
	(void)node;
	for (size_t i = 0; i < ARRAY_LENGTH(mount_points); i++) {
		dev_t device = i == 0 ? vfs->root->device : makedev(0, FIRST_SYNTHETIC_MINOR + i);

		wire_print(out, "%zu %d %u:%u / %s rw,nosuid - %s %s rw\n", i + 1, i == 0 ? 0 : 1,
			   major(device), minor(device), mount_points[i].path, mount_points[i].type,
			   mount_points[i].type);
	}
	return 0;
}

/* Locks are the scratch layer's tags, and the mount and inode are the backing file's. */
static void description_line(struct vfs *vfs, const struct node *node, const char *line,
			     struct wire_writer *out)
{
	struct descriptor descriptor;

	if (starts_with(line, "mnt_id:"))
		put_line(out, "mnt_id:\t1");
	else if (starts_with(line, "ino:") &&
		 descriptor_identify(vfs, node->proc.tid, node->proc.number, &descriptor) == 0)
		wire_print(out, "ino:\t%" PRIu64 "\n", descriptor_file(&descriptor).inode);
	else if (!starts_with(line, "lock:"))
		put_line(out, line);
}

static int write_description(struct vfs *vfs, const struct node *node, struct wire_writer *out)
{
	char name[32];

	snprintf(name, sizeof(name), "fdinfo/%d", node->proc.number);
	return rewrite_lines(vfs, node, name, description_line, out);
}

const struct proc_file proc_files[] = {
	{"auxv", 0400, false, NULL},
	{"cgroup", 0444, true, write_cgroup},
	{"cmdline", 0444, true, write_cmdline},
	{"comm", 0644, true, write_comm},
	{"environ", 0400, false, NULL},
	{"io", 0400, false, NULL},
	{"limits", 0444, false, NULL},
	{"maps", 0444, false, write_maps},
	{"mountinfo", 0444, true, write_mountinfo},
	{"mounts", 0444, true, write_mounts},
	{"oom_score", 0444, true, NULL},
	{"oom_score_adj", 0444, true, NULL},
	{"smaps", 0444, false, write_maps},
	{"smaps_rollup", 0444, false, NULL},
	{"stat", 0444, true, NULL},
	{"statm", 0444, true, NULL},
	{"status", 0444, true, write_status},
};
const size_t proc_file_count = ARRAY_LENGTH(proc_files);

static int open_written(struct vfs *vfs, struct node *node,
			int (*write)(struct vfs *, const struct node *, struct wire_writer *),
			struct host_fd *out)
{
	scoped_writer text = {0};
	char path[PATH_MAX];
	char name[128];
	bool deleted;
	int err = write(vfs, node, &text);

	if (err == 0)
		err = text.failed ? -ENOMEM : node_path(node, path, &deleted);
	if (err < 0)
		return err;
	snprintf(name, sizeof(name), SYNTHETIC_PREFIX "%.100s", path);
	return host_fd_sealed(name, 0, text.data, text.size, out);
}

int proc_open(struct vfs *vfs, struct node *node, struct host_fd *out)
{
	const struct proc_file *file =
		node->proc.kind == PROC_FILE ? &proc_files[node->proc.number] : NULL;
	int err;

	if (is_stat_of_init(vfs, node))
		err = open_written(vfs, node, write_stat_of_init, out);
	else if (file && !file->write)
		err = vfs->guests.open_proc(vfs->guests.self, node->proc.tid, file->name, O_RDONLY,
					    out);
	else
		err = open_written(vfs, node, file ? file->write : write_description, out);
	return err == -ESRCH ? -ENOENT : err;
}

bool proc_is_thread_name(const struct node *node)
{
	return node->proc.kind == PROC_FILE && proc_files[node->proc.number].write == write_comm;
}

int proc_open_to_rename(const struct vfs_caller *caller, struct node *node, struct host_fd *out)
{
	const struct vfs_guests *guests = &caller->vfs->guests;
	struct vfs_task task;

	if (!guests->open_name || guests->describe(guests->self, node->proc.tid, &task) < 0 ||
	    task.pid != caller->pid)
		return -EACCES;
	return guests->open_name(guests->self, node->proc.tid, out);
}

dev_t proc_controlling_terminal(struct vfs *vfs, pid_t tid)
{
	scoped_free char *text = NULL;

	if (read_host_file(vfs, tid, "stat", &text) < 0)
		return 0;

	uint32_t encoded = (uint32_t)proc_stat_number(text, PROC_STAT_TERMINAL);

	return makedev(encoded >> 8 & 0xfff, (encoded & 0xff) | (encoded >> 12 & 0xfff00));
}
