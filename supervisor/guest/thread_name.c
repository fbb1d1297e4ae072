#include "supervisor/guest/thread_name.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct thread_name {
	bool is_set;
	struct host_fd written;
	char kernels[VFS_TASK_NAME_BYTES + 1]; /* when `written` was handed out */
	char earlier[VFS_TASK_NAME_BYTES];     /* stands until something is written */
};

static void release_name(void *state)
{
	struct thread_name *name = state;

	if (name->is_set)
		host_fd_close(&name->written);
}

/* Each is guarded by its task's hold. */
TASK_LOCAL(struct thread_name, name_of, release_name);

static int read_kernels(struct task *task, char out[VFS_TASK_NAME_BYTES + 1])
{
	scoped_free char *text = NULL;
	int err = task_read_proc(task, "comm", &text);

	if (err >= 0)
		snprintf(out, VFS_TASK_NAME_BYTES + 1, "%s", text);
	return err;
}

int thread_name_open(pid_t tid, struct host_fd *out)
{
	scoped_task task = task_find(tid);
	struct thread_name name = {.is_set = true};
	scoped_fd written = HOST_FD_NONE;

	thread_name_get(tid, name.earlier);

	int err = task ? read_kernels(task, name.kernels) : -ESRCH;

	if (err >= 0)
		err = host_fd_adopt(memfd_create("comm", MFD_CLOEXEC), &written);
	if (err >= 0)
		err = host_fd_duplicate(written, out);

	scoped_held_task held = err >= 0 ? task_try_hold(task) : NULL;

	if (held) {
		name.written = host_fd_move(&written);
		release_name(name_of(task));
		*name_of(task) = name;
	}
	return err;
}

static bool has_name(struct task *task)
{
	scoped_held_task held = task_try_hold(task);

	return held && name_of(task)->is_set;
}

bool thread_name_get(pid_t tid, char out[VFS_TASK_NAME_BYTES])
{
	scoped_task task = task_find(tid);
	char kernels[VFS_TASK_NAME_BYTES + 1];

	memset(out, 0, VFS_TASK_NAME_BYTES);
	if (!task || !has_name(task) || read_kernels(task, kernels) < 0)
		return false;

	scoped_held_task held = task_try_hold(task);
	const struct thread_name *name = name_of(task);

	if (!held || strcmp(kernels, name->kernels) != 0)
		return false;
	if (pread(name->written.raw, out, VFS_TASK_NAME_BYTES - 1, 0) <= 0)
		memcpy(out, name->earlier, VFS_TASK_NAME_BYTES);
	return out[0] != '\0';
}
