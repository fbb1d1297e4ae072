#include "supervisor/guest/task.h"

#include <string.h>
#include <sys/param.h>

#include "base/number.h"

enum {
	PROC_TEXT_LIMIT = 8 << 20, /* above the 6 MiB of arguments that Linux allows */
	LOOKUPS_BEFORE_KEEPING = 16,
	MOST_KEPT_DIRECTORIES = 64,
};

/* A task as it is allocated. The other modules' TASK_LOCALs follow it. */
struct task_record {
	struct task task;
	atomic_uint references;
	struct lock hold; /* guards changes to the rest */
	atomic_bool is_gone;
	bool owns_id;
	struct host_fd descriptors; /* its fd/ in /proc, once that is much used */
	unsigned descriptor_lookups;
};

static struct lock table_lock = LOCK_INIT(LOCK_TASK_TABLE);
static struct id_map table;
static atomic_uint kept_directories;
static struct task_local *locals;
static size_t record_size = sizeof(struct task_record);

static struct task_record *record_of(const struct task *task)
{
	return (struct task_record *)task;
}

void task_local_reserve(struct task_local *local)
{
	local->offset = roundup(record_size, _Alignof(max_align_t));
	local->next = locals;
	locals = local;
	record_size = local->offset + local->size;
}

void loaded_program_release(struct loaded_program *program)
{
	if (!program || --program->references > 0)
		return;
	vfs_program_release(program->node);
	host_fd_close(&program->file);
	free(program);
}

static void task_free(struct task *task)
{
	for (const struct task_local *local = locals; local; local = local->next) {
		if (local->release)
			local->release((char *)task + local->offset);
	}
	kept_directories -= host_fd_valid(record_of(task)->descriptors);
	host_fd_close(&record_of(task)->descriptors);
	vfs_wait_cancel(&task->wait);
	vfs_context_release(task->caller.context);
	loaded_program_release(task->loaded);
	free(task);
}

static int enter(struct task *task)
{
	scoped_lock(&table_lock);
	return id_map_put(&table, number_key(task->tid), task);
}

struct task *task_create(pid_t tid, pid_t pid, struct vfs_context *context,
			 struct loaded_program *program)
{
	static uint64_t last_address_space;
	struct task *task = context ? calloc(1, record_size) : NULL;

	if (!task) {
		vfs_context_release(context);
		return NULL;
	}
	*record_of(task) = (struct task_record){
		.task = {.tid = tid,
			 .pid = pid,
			 .loaded = program,
			 .address_space = ++last_address_space,
			 .serving = LOCK_INIT(LOCK_TASK_SERVING),
			 .caller = {context, &task->wait, pid, tid, program ? program->node : NULL},
			 .wait = VFS_WAIT_NONE,
			 .tracee = tracee_for(tid, pid, supervisor.proc)},
		.references = 1,
		.hold = LOCK_INIT(LOCK_TASK_HOLD),
		.owns_id = true,
		.descriptors = HOST_FD_NONE,
	};
	if (program)
		program->references++;
	vfs_task_begins(tid);
	if (enter(task) < 0) {
		task_free(task);
		return NULL;
	}
	return task;
}

void task_disown_id(struct task *task)
{
	scoped_lock(&record_of(task)->hold);
	record_of(task)->owns_id = false;
}

void task_retire(struct task *task)
{
	record_of(task)->is_gone = true;
	task_disown_id(task);
	lock_take(&table_lock);
	if (id_map_get(&table, number_key(task->tid)) == task)
		id_map_remove(&table, number_key(task->tid));
	lock_release(&table_lock);
	task_release(&task);
}

bool task_is_gone(const struct task *task)
{
	return record_of(task)->is_gone;
}

struct task *task_retain(struct task *task)
{
	if (task)
		record_of(task)->references++;
	return task;
}

struct task *task_find(pid_t tid)
{
	scoped_lock(&table_lock);
	return task_retain(id_map_get(&table, number_key(tid)));
}

void task_release(struct task **task)
{
	struct task *released = move_pointer(task);

	if (released && --record_of(released)->references == 0)
		task_free(released);
}

void task_move_to_successor(struct task **task)
{
	scoped_task former = *task;

	*task = task_find(former->tid);
	if (*task == former)
		task_release(task);
}

struct task *task_try_hold(struct task *task)
{
	lock_take(&record_of(task)->hold);
	if (record_of(task)->owns_id && !task_is_gone(task))
		return task_retain(task);
	lock_release(&record_of(task)->hold);
	return NULL;
}

struct task *task_hold(pid_t tid)
{
	for (scoped_task task = task_find(tid); task; task_move_to_successor(&task)) {
		if (task_try_hold(task))
			return task;
	}
	return NULL;
}

void task_unhold(struct task **task)
{
	if (*task)
		lock_release(&record_of(*task)->hold);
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

int process_open_proc(pid_t id, const char *name, int flags, struct host_fd *out)
{
	return host_fd_open_at(supervisor.proc, proc_name(id, name).text, flags, out);
}

int task_open_proc(struct task *task, const char *name, int flags, struct host_fd *out)
{
	scoped_held_task held = task_try_hold(task);

	return held ? process_open_proc(task->tid, name, flags, out) : -ESRCH;
}

static int stat_in(struct host_fd directory, const char *name, struct statx *out)
{
	return (int)checked(statx(directory.raw, name, 0, STATX_BASIC_STATS | STATX_BTIME, out));
}

int task_stat_proc(struct task *task, const char *name, struct statx *out)
{
	scoped_held_task held = task_try_hold(task);

	return held ? stat_in(supervisor.proc, proc_name(task->tid, name).text, out) : -ESRCH;
}

int task_stat_descriptor(struct task *task, int number, struct statx *out)
{
	scoped_held_task held = task_try_hold(task);
	struct task_record *record = record_of(task);
	const struct decimal digits = decimal((unsigned)number);
	char name[3 + sizeof(digits)] = "fd/";

	if (!held)
		return -ESRCH;
	/* Finding the directory in /proc is most of the cost, so a busy task's stays open. */
	if (++record->descriptor_lookups == LOOKUPS_BEFORE_KEEPING &&
	    (++kept_directories > MOST_KEPT_DIRECTORIES ||
	     process_open_proc(task->tid, "fd", O_PATH, &record->descriptors) < 0))
		kept_directories--;
	if (host_fd_valid(record->descriptors))
		return stat_in(record->descriptors, digits.text, out);
	memcpy(name + 3, digits.text, sizeof(digits));
	return stat_in(supervisor.proc, proc_name(task->tid, name).text, out);
}

rlim_t task_limit(struct task *task, int resource)
{
	scoped_held_task held = task_try_hold(task);
	struct rlimit limit = {0};

	if (held)
		prlimit(task->tid, resource, NULL, &limit);
	return limit.rlim_cur;
}

int task_read_proc(struct task *task, const char *name, char **out)
{
	scoped_fd fd = HOST_FD_NONE;
	int err = task_open_proc(task, name, O_RDONLY, &fd);

	return err < 0 ? err : (int)host_fd_read_all(fd, PROC_TEXT_LIMIT, out);
}

int task_append_proc(struct task *task, const char *name, struct wire_writer *out)
{
	scoped_free char *text = NULL;
	const int size = task_read_proc(task, name, &text);

	wire_put_raw(out, text, (size_t)MAX(size, 0));
	return MIN(size, 0);
}

struct pid_list tasks_list(pid_t which)
{
	struct pid_list ids = {0};

	scoped_lock(&table_lock);
	for (size_t slot = 0; slot < table.capacity; slot++) {
		const struct task *task = table.slots[slot].value;

		if (task && (which == TASKS_ALL ||
			     task->pid == (which == TASKS_PROCESSES ? task->tid : which)))
			vector_push(&ids, task->tid);
	}
	return ids;
}

bool task_cursor_advance(struct task_cursor *cursor)
{
	task_release(&cursor->task);
	while (!cursor->task && cursor->next < cursor->ids.count)
		cursor->task = task_find(cursor->ids.items[cursor->next++]);
	return cursor->task != NULL;
}

void task_cursor_close(struct task_cursor *cursor)
{
	task_release(&cursor->task);
	vector_clear(&cursor->ids);
}

size_t tasks_count(void)
{
	scoped_lock(&table_lock);
	return table.count;
}

bool tasks_has_live(pid_t tid)
{
	scoped_held_task task = task_hold(tid);

	return task != NULL;
}
