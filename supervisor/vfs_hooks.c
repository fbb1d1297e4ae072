#include "supervisor/vfs_hooks.h"

#include <stdio.h>
#include <string.h>

#include "base/proc_stat.h"
#include "base/scoped.h"
#include "supervisor/observe/evidence.h"
#include "supervisor/guest/memory.h"
#include "supervisor/fastpath/affinity.h"
#include "supervisor/init/init.h"
#include "supervisor/limits/limits.h"
#include "supervisor/notify/call.h"
#include "supervisor/guest/thread_name.h"
#include "supervisor/guest/zombies.h"

enum {
	ARGUMENTS_LIMIT = 8 << 20
};

static int describe(void *sandbox, pid_t tid, struct vfs_task *out)
{
	scoped_task task = task_find(sandbox, tid);

	*out = (struct vfs_task){.pid = tid, .is_zombie = !task};
	if (!task)
		return zombies_include(sandbox, tid) ? 0 : -ESRCH;
	out->pid = task->pid;
	out->is_init = task->pid == task->sandbox->init;
	out->program = task->image ? task->image->program : NULL;
	vfs_context_describe(task->caller.context, out);
	return 0;
}

static void list(void *sandbox, pid_t pid, struct wire_writer *out)
{
	tasks_list(sandbox, pid, out);
}

static int stat_descriptor(void *sandbox, pid_t tid, int number, struct statx *out)
{
	for (scoped_task task = task_find(sandbox, tid); task; task_move_to_successor(&task)) {
		int err = task_stat_descriptor(task, number, out);

		if (err != -ESRCH)
			return err;
	}
	return -ESRCH;
}

static int open_proc(void *sandbox, pid_t tid, const char *name, int flags, struct host_fd *out)
{
	if (strcmp(name, "status") == 0)
		huddle_suspend(sandbox, false);
	for (scoped_task task = task_find(sandbox, tid); task; task_move_to_successor(&task)) {
		int err = task_open_proc(task, name, flags, out);

		if (err != -ESRCH)
			return err;
	}
	return flags == O_RDONLY ? zombie_open_proc(sandbox, tid, name, out) : -ESRCH;
}

static void list_zombies(void *sandbox, struct wire_writer *out)
{
	zombies_list(sandbox, out);
}

static int open_name(void *sandbox, pid_t tid, struct host_fd *out)
{
	scoped_task task = task_find(sandbox, tid);

	return task ? thread_name_open(task, out) : -ESRCH;
}

static bool written_name(void *sandbox, pid_t tid, char out[VFS_TASK_NAME_BYTES])
{
	scoped_task task = task_find(sandbox, tid);

	return task && thread_name_get(task, out);
}

/* The kernel does not know that the loader has moved the start of a script's arguments. */
static int read_shifted_arguments(struct task *task, struct wire_writer *out)
{
	scoped_free char *text = NULL;
	int err = task_read_proc(task, "stat", &text);

	if (err < 0)
		return err;

	uint64_t start = proc_stat_number(text, PROC_STAT_ARGUMENTS_START) -
			 (uint64_t)task->image->argument_shift;
	uint64_t size = proc_stat_number(text, PROC_STAT_ARGUMENTS_END) - start;
	void *room = size <= ARGUMENTS_LIMIT ? wire_reserve(out, size) : NULL;

	if (room && guest_read(task, room, (struct guest_ptr){start}, size) < 0)
		out->size -= size;
	return 0;
}

static int read_arguments_of(struct task *task, struct wire_writer *out)
{
	scoped_free char *text = NULL;

	if (!task->image) {
		wire_put_raw(out, INIT_NAME, sizeof(INIT_NAME));
		return 0;
	}
	if (task->image->argument_shift != 0)
		return read_shifted_arguments(task, out);

	int size = task_read_proc(task, "cmdline", &text);

	if (size < 0)
		return size;
	wire_put_raw(out, text, (size_t)size);
	return 0;
}

static int read_arguments(void *sandbox, pid_t tid, struct wire_writer *out)
{
	for (scoped_task task = task_find(sandbox, tid); task; task_move_to_successor(&task)) {
		int err = read_arguments_of(task, out);

		if (err != -ESRCH)
			return err;
	}
	return zombies_include(sandbox, tid) ? 0 : -ESRCH;
}

static void denied_read(void *self, pid_t tid, const char *path)
{
	struct sandbox *sandbox = self;
	scoped_task task = task_find(sandbox, tid);
	struct supervisor_event event = {.kind = EVENT_DENIED_READ};

	snprintf(event.object, sizeof(event.object), "%s", path);
	if (task)
		evidence_deny(task, &event);
}

static void served_copy(void *sandbox, const char *path, int verdict)
{
	struct supervisor_event event = {.kind = EVENT_SERVED_COPY, .code = verdict};

	snprintf(event.object, sizeof(event.object), "%s", path);
	sandbox_tell(sandbox, &event, NULL);
}

static enum vfs_git_role git_role(void *sandbox, pid_t tid)
{
	scoped_task task = task_find(sandbox, tid);
	struct image *image = task ? task->image : NULL;
	scoped_writer words = {0};

	if (!image || strcmp(image->name, "git") != 0)
		return VFS_NOT_GIT;
	if (!image->git_role && read_arguments_of(task, &words) == 0 && words.size > 0)
		image->git_role = memmem(words.data, words.size, "\0status", 8)	 ? VFS_NOT_GIT
				  : memmem(words.data, words.size, "\0clean", 7) ? VFS_GIT_CLEAN
										 : VFS_GIT;
	return image->git_role;
}

static void going_slow(void *sandbox)
{
	notify_going_slow(sandbox);
}

static void wake(void *sandbox)
{
	sandbox_ring(sandbox);
}

static void may_grow(void *sandbox)
{
	limits_look_again(sandbox);
}

static void out_of_room(void *sandbox, bool inodes)
{
	limits_note_refusal(sandbox, inodes ? LIMIT_INODES : LIMIT_DISK);
}

struct vfs_guests hooks_for(struct sandbox *sandbox)
{
	return (struct vfs_guests){
		.self = sandbox,
		.describe = describe,
		.list = list,
		.stat_descriptor = stat_descriptor,
		.open_proc = open_proc,
		.read_arguments = read_arguments,
		.list_zombies = list_zombies,
		.open_name = open_name,
		.written_name = written_name,
		.moves_descriptors = true,
		.denied_read = denied_read,
		.served_copy = served_copy,
		.git_role = git_role,
		.going_slow = going_slow,
		.wake = wake,
		.changed = sandbox->plan->audits ? evidence_note_change : NULL,
		.may_grow = may_grow,
		.out_of_room = out_of_room,
	};
}
