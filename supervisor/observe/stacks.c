#include "supervisor/observe/stacks.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/seqpacket.h"
#include "protocol/unwinding.h"
#include "supervisor/guest/maps.h"
#include "vfs/tree/granted.h"
#include "vfs/tree/host.h"
#include "vfs/tree/tree.h"

static struct lock unwinder_turn = LOCK_INIT(LOCK_UNWINDER);

static bool is_mapped_file(struct host_fd fd, uint64_t inode)
{
	struct stat status;

	return fstat(fd.raw, &status) == 0 && S_ISREG(status.st_mode) && status.st_ino == inode;
}

/* The kernel wrote the path, but it may lead elsewhere by now, so it is pinned and checked. */
static int open_module(struct task *task, const char *path, uint64_t inode, struct host_fd *out)
{
	scoped_fd pin = HOST_FD_NONE;

	if (is_mapped_file(task->loaded->file, inode))
		return host_fd_duplicate(task->loaded->file, out);
	if (host_fd_open(path, O_PATH | O_NOFOLLOW, &pin) < 0 || !is_mapped_file(pin, inode))
		return -ENOENT;
	return reopen_descriptor(pin, O_RDONLY, out) == 0 ? 0 : granted_open(pin, 0, out);
}

static void send_module(struct host_fd unwinder, struct task *task, const struct mapping *mapping)
{
	struct unwinding_module module = {mapping->start, mapping->end, mapping->offset, ""};
	scoped_fd file = HOST_FD_NONE;
	char path[PATH_MAX];

	if (!mapping->path[0] || mapping->permissions[2] != 'x' ||
	    open_module(task, mapping->path, mapping->inode, &file) < 0)
		return;
	vfs_describe_opened(file, path);
	snprintf(module.name, sizeof(module.name), "%.255s", path[0] ? path : task->loaded->name);
	seqpacket_send(unwinder, &module, sizeof(module), &(struct passed_fds){{file}, 1}, 0);
}

void stacks_take(struct host_fd unwinder, struct task *task, const struct registers *registers,
		 struct wire_writer *out)
{
	const struct dwarf_registers values = registers_for_dwarf(registers);
	scoped_fd memory = HOST_FD_NONE;
	char answer[UNWINDING_ANSWER_BYTES];

	if (!host_fd_valid(unwinder) || !task->loaded ||
	    task_open_proc(task, "mem", O_RDONLY, &memory) < 0)
		return;

	scoped_session(); /* for the modules' names; its lock comes first */
	scoped_lock(&unwinder_turn);
	if (seqpacket_send(unwinder, &values, sizeof(values), &(struct passed_fds){{memory}, 1},
			   0) < 0)
		return;
	for_each_mapping(mapping, task)
		send_module(unwinder, task, &mapping);

	const int err = seqpacket_send(unwinder, "", 1, NULL, 0);
	const ssize_t size = err < 0 ? 0 : read(unwinder.raw, answer, sizeof(answer));

	wire_put_raw(out, answer, (size_t)MAX(size, 0));
}

void stacks_list_modules(struct task *task, struct wire_writer *out, struct passed_fds *files)
{
	char path[PATH_MAX];
	uint64_t last = 0;

	for_each_mapping(mapping, task) {
		const bool is_program = is_mapped_file(task->loaded->file, mapping.inode);
		scoped_fd file = HOST_FD_NONE;

		if (mapping.permissions[2] != 'x' || mapping.inode == last ||
		    files->count == MOST_PASSED_FDS ||
		    open_module(task, mapping.path, mapping.inode, &file) < 0)
			continue;
		last = mapping.inode;
		vfs_describe_opened(file, path);
		if (!is_program && strcmp(path, mapping.path) == 0)
			continue;
		wire_put_u64(out, mapping.start);
		wire_put_u8(out, is_program);
		wire_put_string(out, is_program ? path : basename(path));
		files->items[files->count++] = host_fd_move(&file);
	}
}
