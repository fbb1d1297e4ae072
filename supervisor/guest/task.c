#include "supervisor/guest/task.h"

#include <string.h>

#include "base/number.h"
#include "base/scoped.h"
#include "supervisor/exec/exec.h"
#include "supervisor/guest/thread_name.h"

enum {
	PROC_TEXT_LIMIT = 8 << 20, /* above the 6 MiB of arguments that Linux allows */
	LOOKUPS_BEFORE_KEEPING = 16,
	MOST_KEPT_DIRECTORIES = 64,
};

#define for_each_task(each, table)                              \
	for (size_t slot = 0; slot < (table)->capacity; slot++) \
		for (struct task *each = (table)->slots[slot].value; each; each = NULL)

static struct file_id key_of(pid_t tid)
{
	return (struct file_id){.inode = (uint64_t)tid};
}

void image_release(struct image *image)
{
	if (!image || --image->references > 0)
		return;
	vfs_program_release(image->program);
	host_fd_close(&image->file);
	free(image);
}

static void task_free(struct task *task)
{
	exec_free(task->exec);
	task->sandbox->kept_directories -= host_fd_valid(task->descriptors);
	host_fd_close(&task->descriptors);
	thread_name_free(task->name);
	vfs_wait_cancel(&task->wait);
	vfs_context_release(task->caller.context);
	image_release(task->image);
	free(task);
}

static int enter(struct task *task)
{
	scoped_lock(&task->sandbox->tasks_lock);
	return id_map_put(&task->sandbox->tasks, key_of(task->tid), task);
}

struct task *task_create(struct sandbox *sandbox, pid_t tid, pid_t pid, struct vfs_context *context,
			 struct image *image)
{
	struct task *task = context ? malloc(sizeof(*task)) : NULL;

	if (!task) {
		vfs_context_release(context);
		return NULL;
	}
	*task = (struct task){
		.sandbox = sandbox,
		.tid = tid,
		.pid = pid,
		.image = image,
		.address_space = ++sandbox->last_address_space,
		.caller = {sandbox->vfs, context, &task->wait, pid, tid},
		.references = 1,
		.hold = PTHREAD_MUTEX_INITIALIZER,
		.serving = PTHREAD_MUTEX_INITIALIZER,
		.reply_fd = HOST_FD_NONE,
		.descriptors = HOST_FD_NONE,
		.wait = VFS_WAIT_NONE,
	};
	if (image)
		image->references++;
	vfs_task_begins(sandbox->vfs, tid);
	if (enter(task) < 0) {
		task_free(task);
		return NULL;
	}
	return task;
}

void task_retire(struct task *task)
{
	struct sandbox *sandbox = task->sandbox;

	pthread_mutex_lock(&task->hold);
	task->gone = true;
	pthread_mutex_unlock(&task->hold);

	pthread_mutex_lock(&sandbox->tasks_lock);
	if (id_map_get(&sandbox->tasks, key_of(task->tid)) == task)
		id_map_remove(&sandbox->tasks, key_of(task->tid));
	pthread_mutex_unlock(&sandbox->tasks_lock);
	task_release(&task);
}

struct task *task_find(struct sandbox *sandbox, pid_t tid)
{
	scoped_lock(&sandbox->tasks_lock);

	struct task *task = id_map_get(&sandbox->tasks, key_of(tid));

	if (task)
		task->references++;
	return task;
}

void task_release(struct task **task)
{
	if (*task && --(*task)->references == 0)
		task_free(*task);
}

bool task_move_to_successor(struct task **task)
{
	scoped_task former = *task;

	*task = task_find(former->sandbox, former->tid);
	if (*task == former) {
		task_release(task);
		*task = NULL;
	}
	return *task != NULL;
}

struct task *task_hold(struct sandbox *sandbox, pid_t tid)
{
	for (struct task *task = task_find(sandbox, tid); task; task_move_to_successor(&task)) {
		pthread_mutex_lock(&task->hold);
		if (!task->gone && !task->id_in_doubt)
			return task;
		pthread_mutex_unlock(&task->hold);
	}
	return NULL;
}

void task_unhold(struct task **task)
{
	if (*task)
		pthread_mutex_unlock(&(*task)->hold);
	task_release(task);
}

struct proc_name {
	char text[64];
};

static struct proc_name proc_name(pid_t tid, const char *name)
{
	struct proc_name result;
	char *end = stpcpy(result.text, decimal((unsigned)tid).text);
	size_t size = strlen(name) + 1;

	*end++ = '/';
	if (size > sizeof(result.text) - (size_t)(end - result.text))
		abort();
	memcpy(end, name, size);
	return result;
}

int process_open_proc(struct sandbox *sandbox, pid_t id, const char *name, int flags,
		      struct host_fd *out)
{
	return host_fd_open_at(sandbox->proc, proc_name(id, name).text, flags, out);
}

int task_open_proc(struct task *task, const char *name, int flags, struct host_fd *out)
{
	scoped_lock(&task->hold);
	if (task->gone || task->id_in_doubt)
		return -ESRCH;
	return process_open_proc(task->sandbox, task->tid, name, flags, out);
}

static int stat_in(struct host_fd directory, const char *name, struct statx *out)
{
	return (int)checked(statx(directory.raw, name, 0, STATX_BASIC_STATS | STATX_BTIME, out));
}

int task_stat_proc(struct task *task, const char *name, struct statx *out)
{
	scoped_lock(&task->hold);
	if (task->gone || task->id_in_doubt)
		return -ESRCH;
	return stat_in(task->sandbox->proc, proc_name(task->tid, name).text, out);
}

/* With the task held. Looking up its directory in /proc costs more than the rest. */
static void keep_descriptors_open(struct task *task)
{
	if (++task->descriptor_lookups != LOOKUPS_BEFORE_KEEPING)
		return;
	if (++task->sandbox->kept_directories > MOST_KEPT_DIRECTORIES ||
	    process_open_proc(task->sandbox, task->tid, "fd", O_PATH, &task->descriptors) < 0)
		task->sandbox->kept_directories--;
}

int task_stat_descriptor(struct task *task, int number, struct statx *out)
{
	const struct decimal digits = decimal((unsigned)number);
	char name[3 + sizeof(digits)] = "fd/";

	scoped_lock(&task->hold);
	if (task->gone || task->id_in_doubt)
		return -ESRCH;
	keep_descriptors_open(task);
	if (host_fd_valid(task->descriptors))
		return stat_in(task->descriptors, digits.text, out);
	memcpy(name + 3, digits.text, sizeof(digits));
	return stat_in(task->sandbox->proc, proc_name(task->tid, name).text, out);
}

rlim_t task_limit(struct task *task, int resource)
{
	struct rlimit limit = {0};

	scoped_lock(&task->hold);
	if (!task->gone && !task->id_in_doubt)
		prlimit(task->tid, resource, NULL, &limit);
	return limit.rlim_cur;
}

int task_read_proc(struct task *task, const char *name, char **out)
{
	scoped_fd fd = HOST_FD_NONE;
	int err = task_open_proc(task, name, O_RDONLY, &fd);

	return err < 0 ? err : (int)host_fd_read_all(fd, PROC_TEXT_LIMIT, out);
}

void tasks_list(struct sandbox *sandbox, pid_t which, struct wire_writer *out)
{
	scoped_lock(&sandbox->tasks_lock);
	for_each_task(task, &sandbox->tasks) {
		if (which == TASKS_ALL ||
		    task->pid == (which == TASKS_PROCESSES ? task->tid : which))
			wire_put_raw(out, &task->tid, sizeof(task->tid));
	}
}

size_t tasks_count(struct sandbox *sandbox)
{
	scoped_lock(&sandbox->tasks_lock);
	return sandbox->tasks.count;
}

bool tasks_has_live(struct sandbox *sandbox, pid_t tid)
{
	scoped_held_task task = task_hold(sandbox, tid);

	return task != NULL;
}

void tasks_set_undumpable(struct sandbox *sandbox, pid_t pid, bool undumpable)
{
	scoped_lock(&sandbox->tasks_lock);
	for_each_task(task, &sandbox->tasks) {
		if (task->pid == pid)
			task->undumpable = undumpable;
	}
}

void tasks_set_filtered(struct sandbox *sandbox, pid_t pid)
{
	scoped_lock(&sandbox->tasks_lock);
	for_each_task(task, &sandbox->tasks) {
		if (task->pid == pid)
			task->filtered = true;
	}
}
