#include "supervisor/guest/thread_name.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/scoped.h"

struct thread_name {
	struct host_fd written;
	char kernels[VFS_TASK_NAME_BYTES + 1]; /* when `written` was handed out */
	char earlier[VFS_TASK_NAME_BYTES];     /* stands until something is written */
};

void thread_name_free(struct thread_name *name)
{
	if (name)
		host_fd_close(&name->written);
	free(name);
}

static int read_kernels(struct task *task, char out[VFS_TASK_NAME_BYTES + 1])
{
	scoped_free char *text = NULL;
	int err = task_read_proc(task, "comm", &text);

	if (err >= 0)
		snprintf(out, VFS_TASK_NAME_BYTES + 1, "%s", text);
	return err;
}

int thread_name_open(struct task *task, struct host_fd *out)
{
	struct thread_name *name = calloc(1, sizeof(*name));

	if (!name)
		return -ENOMEM;
	name->written = HOST_FD_NONE;
	thread_name_get(task, name->earlier);

	int err = read_kernels(task, name->kernels);

	if (err >= 0)
		err = host_fd_adopt(memfd_create("comm", MFD_CLOEXEC), &name->written);
	if (err >= 0)
		err = host_fd_duplicate(name->written, out);
	if (err >= 0) {
		scoped_lock(&task->hold);
		thread_name_free(task->name);
		task->name = move_pointer(&name);
	}
	thread_name_free(name);
	return err;
}

static bool has_name(struct task *task)
{
	scoped_lock(&task->hold);
	return task->name != NULL;
}

bool thread_name_get(struct task *task, char out[VFS_TASK_NAME_BYTES])
{
	char kernels[VFS_TASK_NAME_BYTES + 1];

	memset(out, 0, VFS_TASK_NAME_BYTES);
	if (!has_name(task) || read_kernels(task, kernels) < 0)
		return false;

	scoped_lock(&task->hold);
	if (strcmp(kernels, task->name->kernels) != 0)
		return false;
	if (pread(task->name->written.raw, out, VFS_TASK_NAME_BYTES - 1, 0) <= 0)
		memcpy(out, task->name->earlier, VFS_TASK_NAME_BYTES);
	return out[0] != '\0';
}
