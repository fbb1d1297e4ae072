#include "vfs/proc/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

#include "protocol/emulator.h"
#include "vfs/tree/descriptor.h"

/* smaps for the 65,530 mappings that Linux allows by default. Past it: EFBIG. */
enum {
	TEXT_LIMIT = 64 << 20
};

static char scratch_path[PATH_MAX];
static char frozen_path[PATH_MAX];

int proc_text_start(void)
{
	if (!host_fd_valid(vfs.scratch.frozen) || host_name_of(vfs.scratch.frozen, frozen_path) < 0)
		frozen_path[0] = '\0';
	return MIN(host_name_of(vfs.scratch.data, scratch_path), 0);
}

bool proc_is_in_scratch(const char *host_path)
{
	return text_starts(host_path, scratch_path) ||
	       (frozen_path[0] && text_starts(host_path, frozen_path));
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
	if (vfs.home && skip_directory(host_path, vfs.home->source))
		return vfs.home->path;
	skip_directory(host_path, vfs.view.image);
	return "";
}

static ssize_t read_host_file(pid_t tid, const char *name, char **text)
{
	scoped_fd fd = HOST_FD_NONE;
	int err = vfs.guests.open_proc(tid, name, O_RDONLY, &fd);

	return err < 0 ? err : host_fd_read_all(fd, TEXT_LIMIT, text);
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
			wire_put_raw(out, "\\012", 4);
		else
			wire_put_u8(out, (uint8_t)*path);
	}
}

static int copy_host_file(pid_t tid, const char *name, struct wire_writer *out)
{
	scoped_free char *text = NULL;
	ssize_t length = read_host_file(tid, name, &text);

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

/* The emulator rewrites the host's text, from the facts. */
static int write_through_emulator(pid_t tid, const char *name, struct task_fact *facts,
				  struct wire_writer *out)
{
	scoped_writer question = {0};
	struct vfs_task task;
	const bool is_there = vfs.guests.describe(tid, &task) == 0;
	const struct credentials *credentials =
		is_there && task.credentials ? task.credentials : vfs.credentials;

	facts->is_init = is_there && task.is_init;
	facts->is_in_call = is_there && task.is_in_call;
	facts->umask = is_there ? (int32_t)task.umask : -1;
	facts->users_can_change = vfs_users_can_change();
	wire_put_raw(&question, facts, sizeof(*facts));
	wire_put_raw(&question, credentials, credentials_size(credentials));

	const int err = copy_host_file(tid, name, &question);

	return err < 0 ? err
		       : emulator_append((struct emulator_question){{.kind = EMULATOR_TASK_FILE},
								    question.data,
								    .size = question.size},
					 out);
}

int proc_write_status(pid_t tid, const char *name, struct wire_writer *out)
{
	struct task_fact facts = {.file = TASK_STATUS};

	vfs.guests.written_name(tid, facts.name);
	return write_through_emulator(tid, name, &facts, out);
}

int proc_write_stat_of_init(pid_t tid, const char *name, struct wire_writer *out)
{
	return write_through_emulator(tid, name, &(struct task_fact){.file = TASK_STAT_OF_INIT},
				      out);
}

int proc_write_fdinfo(pid_t tid, const char *name, struct wire_writer *out)
{
	struct task_fact facts = {.file = TASK_FDINFO};
	struct descriptor descriptor;

	if (descriptor_identify(tid, parse_index(name + strlen("fdinfo/")), &descriptor) == 0) {
		facts.mount = descriptor.node ? descriptor.node->mount->id : 0;
		facts.inode = descriptor_file(&descriptor).inode;
	}
	return write_through_emulator(tid, name, &facts, out);
}

/* A mapping's line has the range, the access, the offset, the device, the inode and the path. */
static void put_scratch_mapping(const char *line, const char *host_path, struct wire_writer *out)
{
	struct node *file = identity_of_backing(strrchr(host_path, '/') + 1);
	const struct file_id id = file ? node_file_id(file) : (struct file_id){0};
	const char *device = line;
	char numbers[64];
	char path[PATH_MAX];
	bool deleted = true;

	if (!file || node_path(file, path, &deleted) < 0)
		memcpy(path, "/", 2);
	for (int field = 0; field < 3; field++)
		device += strcspn(device, " ") + 1;
	wire_put_raw(out, line, (size_t)(device - line));
	wire_put_raw(out, numbers,
		     (size_t)snprintf(numbers, sizeof(numbers), "%02x:%02x %-26" PRIu64 " ",
				      major(id.device), minor(id.device), id.inode));
	put_path(out, path);
	put_line(out, deleted ? " (deleted)" : "");
}

static void put_mapping(const char *line, struct wire_writer *out)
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

/* Many programs read this as they start, so it does not wait for the emulator. */
int proc_write_maps(pid_t tid, const char *name, struct wire_writer *out)
{
	scoped_free char *text = NULL;
	const ssize_t length = read_host_file(tid, name, &text);

	for (char *rest = text; rest && *rest && out->size <= TEXT_LIMIT;)
		put_mapping(strsep(&rest, "\n"), out);
	return out->size > TEXT_LIMIT ? -EFBIG : (int)MIN(length, 0);
}

int proc_write_cmdline(pid_t tid, UNUSED const char *name, struct wire_writer *out)
{
	return vfs.guests.read_arguments(tid, out);
}

int proc_write_auxv(pid_t tid, UNUSED const char *name, struct wire_writer *out)
{
	return vfs.guests.read_auxiliary_vector ? vfs.guests.read_auxiliary_vector(tid, out) : 0;
}

int proc_write_mountinfo(UNUSED pid_t tid, UNUSED const char *name, struct wire_writer *out)
{
	char start[32];

	snprintf(start, sizeof(start), "1 0 %u:%u ", major(vfs.root->device),
		 minor(vfs.root->device));
	wire_put_raw(out, start, strlen(start));
	return 0;
}
