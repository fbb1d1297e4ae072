#include "supervisor/observe/stacks.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/seqpacket.h"
#include "protocol/unwinding.h"
#include "supervisor/guest/maps.h"
#include "supervisor/guest/memory.h"
#include "vfs/tree/granted.h"
#include "vfs/tree/host.h"

struct taking {
	struct task *task;
	struct snapshot *snapshot;
	size_t stack_bytes;
	struct passed_fds files;
};

static struct lock unwinder_turn = LOCK_INIT(LOCK_UNWINDER);

static void copy_stack(struct taking *taking)
{
	const uint64_t top = taking->snapshot->registers.values[DWARF_STACK_POINTER];

	while (taking->stack_bytes < UNWINDING_STACK_BYTES) {
		const struct guest_ptr from = {top + taking->stack_bytes};
		const size_t piece = MIN(PAGE_BYTES - from.addr % PAGE_BYTES,
					 UNWINDING_STACK_BYTES - taking->stack_bytes);

		if (guest_read(taking->task, (char *)taking->snapshot->stack + taking->stack_bytes,
			       from, piece) < 0)
			return;
		taking->stack_bytes += piece;
	}
}

static bool is_pointed_at(const struct taking *taking, const struct unwinding_module *module)
{
	const struct snapshot *snapshot = taking->snapshot;
	const uint64_t size = module->end - module->start;

	for (size_t i = 0; i < DWARF_REGISTER_COUNT; i++)
		if (snapshot->registers.values[i] - module->start < size)
			return true;
	for (size_t i = 0; i < taking->stack_bytes / sizeof(uint64_t); i++)
		if (snapshot->stack[i] - module->start < size)
			return true;
	return false;
}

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

static void add_module(struct taking *taking, const struct mapping *mapping)
{
	struct unwinding_module *module = &taking->snapshot->modules[taking->files.count];
	struct host_fd *file = &taking->files.items[taking->files.count];
	char path[PATH_MAX];

	module->start = mapping->start;
	module->end = mapping->end;
	module->offset = mapping->offset;
	if (!mapping->path[0] || mapping->permissions[2] != 'x' || !is_pointed_at(taking, module) ||
	    open_module(taking->task, mapping->path, mapping->inode, file) < 0)
		return;
	vfs_describe_opened(*file, path);
	snprintf(module->name, sizeof(module->name), "%.255s",
		 path[0] ? path : taking->task->loaded->name);
	taking->files.count++;
}

static void ask_unwinder(struct host_fd channel, const struct taking *taking,
			 struct wire_writer *out)
{
	void *answer = wire_reserve(out, UNWINDING_ANSWER_BYTES);

	if (!answer)
		return;

	scoped_lock(&unwinder_turn);

	const int err = seqpacket_send(channel, taking->snapshot,
				       offsetof(struct snapshot, stack) + taking->stack_bytes,
				       &taking->files, 0);
	const ssize_t size = err < 0 ? 0 : read(channel.raw, answer, UNWINDING_ANSWER_BYTES);

	out->size -= UNWINDING_ANSWER_BYTES - (size_t)MAX(size, 0);
}

void stacks_take(struct host_fd unwinder, struct task *task, const struct registers *registers,
		 struct wire_writer *out)
{
	scoped_free struct snapshot *snapshot =
		host_fd_valid(unwinder) && task->loaded ? calloc(1, sizeof(*snapshot)) : NULL;
	struct taking taking = {.task = task, .snapshot = snapshot};

	if (!snapshot || task_is_gone(task))
		return;
	snapshot->registers = registers_for_dwarf(registers);
	copy_stack(&taking);
	for_each_mapping(mapping, task) {
		if (taking.files.count < UNWINDING_MOST_MODULES)
			add_module(&taking, &mapping);
	}
	ask_unwinder(unwinder, &taking, out);
	passed_fds_close(&taking.files);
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
