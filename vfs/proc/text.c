#include "vfs/proc/text.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/proc_stat.h"
#include "vfs/tree/descriptor.h"

/* smaps for the 65,530 mappings that Linux allows by default. Past it: EFBIG. */
enum {
	TEXT_LIMIT = 64 << 20
};

static char scratch_path[PATH_MAX];
static const struct view_part *home;

int proc_text_start(void)
{
	home = NULL;
	for (size_t i = 0; i < vfs.view.count; i++) {
		if (vfs.view.parts[i].kind == VIEW_HOME)
			home = &vfs.view.parts[i];
	}
	return MIN(host_name_of(vfs.scratch.data, scratch_path), 0);
}

bool proc_is_in_scratch(const char *host_path)
{
	return text_starts(host_path, scratch_path);
}

static bool skip_directory(const char **path, const char *directory)
{
	if (!directory || !text_starts(*path, directory) || (*path)[strlen(directory)] != '/')
		return false;
	*path += strlen(directory);
	return true;
}

const char *proc_guest_prefix(const char **host_path)
{
	if (home && skip_directory(host_path, home->source))
		return home->path;
	skip_directory(host_path, vfs.view.image);
	return "";
}

ssize_t proc_read_host_file(pid_t tid, const char *name, char **text)
{
	scoped_fd fd = HOST_FD_NONE;
	int err = vfs.guests.open_proc(tid, name, O_RDONLY, &fd);

	return err < 0 ? err : host_fd_read_all(fd, TEXT_LIMIT, text);
}

typedef void line_writer(pid_t tid, const char *name, const char *line, struct wire_writer *out);

static int rewrite_lines(pid_t tid, const char *name, line_writer *write, struct wire_writer *out)
{
	scoped_free char *text = NULL;
	ssize_t length = proc_read_host_file(tid, name, &text);
	char *rest = NULL;

	if (length < 0)
		return (int)length;
	for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
		write(tid, name, line, out);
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

/* As the kernel writes a path among the mappings. */
static void put_path(struct wire_writer *out, const char *path)
{
	for (; *path; path++) {
		if (*path == '\n')
			wire_print(out, "\\012");
		else
			wire_put_u8(out, (uint8_t)*path);
	}
}

static int copy_host_file(pid_t tid, const char *name, struct wire_writer *out)
{
	scoped_free char *text = NULL;
	ssize_t length = proc_read_host_file(tid, name, &text);

	if (length > 0)
		wire_put_raw(out, text, (size_t)length);
	return length < 0 ? (int)length : 0;
}

int proc_write_comm(pid_t tid, const char *name, struct wire_writer *out)
{
	char written[VFS_TASK_NAME_BYTES];

	if (!vfs.guests.written_name(tid, written))
		return copy_host_file(tid, name, out);
	put_line(out, written);
	return 0;
}

static void status_line(pid_t tid, UNUSED const char *name, const char *line,
			struct wire_writer *out)
{
	char written[VFS_TASK_NAME_BYTES];
	struct vfs_task task;

	/* Programs that see a tracer take it for a debugger, and break into it. */
	if (text_starts(line, "TracerPid:"))
		put_line(out, "TracerPid:\t0");
	else if (text_starts(line, "Name:") && vfs.guests.written_name(tid, written))
		wire_print(out, "Name:\t%.*s\n", (int)strcspn(written, "\n"), written);
	else if (text_starts(line, "PPid:") && vfs.guests.describe(tid, &task) == 0 && task.is_init)
		put_line(out, "PPid:\t1");
	else if (text_starts(line, "State:\tS") && vfs.guests.describe(tid, &task) == 0 &&
		 task.is_in_call)
		put_line(out, "State:\tR (running)");
	else if (text_starts(line, "Umask:") && vfs.guests.describe(tid, &task) == 0)
		wire_print(out, "Umask:\t%04o\n", task.umask);
	else
		put_line(out, line);
}

int proc_write_status(pid_t tid, const char *name, struct wire_writer *out)
{
	return rewrite_lines(tid, name, status_line, out);
}

/* A mapping's line has the range, the access, the offset, the device, the inode and the path. */
static void put_scratch_mapping(const char *line, const char *host_path, struct wire_writer *out)
{
	const char *rest = host_path + strlen(scratch_path);
	struct node *file = rest[0] == '/' ? identity_of_backing(rest + 1) : NULL;
	const struct file_id id = file ? node_file_id(file) : (struct file_id){0};
	const char *device = line;
	char path[PATH_MAX];
	bool deleted = true;

	if (!file || node_path(file, path, &deleted) < 0)
		memcpy(path, "/", 2);
	for (int field = 0; field < 3; field++)
		device += strcspn(device, " ") + 1;
	wire_print(out, "%.*s%02x:%02x %-26" PRIu64 " ", (int)(device - line), line,
		   major(id.device), minor(id.device), id.inode);
	put_path(out, path);
	put_line(out, deleted ? " (deleted)" : "");
}

static void map_line(UNUSED pid_t tid, UNUSED const char *name, const char *line,
		     struct wire_writer *out)
{
	const char *host_path = strchrnul(line, '/');

	if (proc_is_in_scratch(host_path)) {
		put_scratch_mapping(line, host_path, out);
		return;
	}
	wire_put_raw(out, line, (size_t)(host_path - line));
	put_path(out, proc_guest_prefix(&host_path));
	put_line(out, host_path);
}

int proc_write_maps(pid_t tid, const char *name, struct wire_writer *out)
{
	return rewrite_lines(tid, name, map_line, out);
}

int proc_write_cmdline(pid_t tid, UNUSED const char *name, struct wire_writer *out)
{
	return vfs.guests.read_arguments(tid, out);
}

/* Init is a fork of the supervisor, so its addresses are the supervisor's too. Its parent is 1. */
int proc_write_stat_of_init(pid_t tid, const char *name, struct wire_writer *out)
{
	scoped_free char *text = NULL;
	ssize_t length = proc_read_host_file(tid, name, &text);

	if (length < 0)
		return (int)length;

	const char *group = proc_stat_field(text, PROC_STAT_PARENT + 1);

	wire_print(out, "%.*s1 %.*s", (int)(proc_stat_field(text, PROC_STAT_PARENT) - text), text,
		   (int)(proc_stat_field(text, PROC_STAT_CODE_START) - group), group);
	for (int field = PROC_STAT_CODE_START; field < PROC_STAT_EXIT_CODE; field++)
		wire_print(out, "0 ");
	wire_print(out, "0\n");
	return 0;
}

int proc_write_auxv(pid_t tid, UNUSED const char *name, struct wire_writer *out)
{
	return vfs.guests.read_auxiliary_vector ? vfs.guests.read_auxiliary_vector(tid, out) : 0;
}

int proc_write_oom_score(pid_t tid, const char *name, struct wire_writer *out)
{
	if (vfs.guests.read_oom_score)
		vfs.guests.read_oom_score(tid, out);
	return out->size > 0 ? 0 : copy_host_file(tid, name, out);
}

int proc_write_mounts(UNUSED pid_t tid, UNUSED const char *name, struct wire_writer *out)
{
	wire_print(out, "%s", vfs.view.mounts);
	return 0;
}

int proc_write_mountinfo(UNUSED pid_t tid, UNUSED const char *name, struct wire_writer *out)
{
	wire_print(out, "1 0 %u:%u %s", major(vfs.root->device), minor(vfs.root->device),
		   vfs.view.mountinfo);
	return 0;
}

/* Locks are the scratch layer's tags, and the mount and inode are the backing file's. */
static void fdinfo_line(pid_t tid, const char *name, const char *line, struct wire_writer *out)
{
	struct descriptor descriptor;
	const bool is_known =
		(text_starts(line, "mnt_id:") || text_starts(line, "ino:")) &&
		descriptor_identify(tid, parse_index(name + strlen("fdinfo/")), &descriptor) == 0;

	if (text_starts(line, "mnt_id:"))
		wire_print(out, "mnt_id:\t%d\n",
			   1 + (is_known && descriptor.node ? descriptor.node->mount->id : 0));
	else if (is_known)
		wire_print(out, "ino:\t%" PRIu64 "\n", descriptor_file(&descriptor).inode);
	else if (!text_starts(line, "lock:"))
		put_line(out, line);
}

int proc_write_fdinfo(pid_t tid, const char *name, struct wire_writer *out)
{
	return rewrite_lines(tid, name, fdinfo_line, out);
}
