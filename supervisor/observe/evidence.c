#include "supervisor/observe/evidence.h"

#include <stdio.h>
#include <string.h>

#include "arch/syscalls.h"
#include "base/hash.h"
#include "protocol/root_programs.h"
#include "supervisor/guest/memory.h"
#include "supervisor/observe/tracing.h"

/* The launcher hears of this many different ones, and of no more. */
enum {
	REFUSAL_LIMIT = 100,
	MISS_LIMIT = 20000,
};

static struct {
	struct lock lock;
	struct id_map misses; /* by seeded hash */
	struct id_map refusals;
} evidence = {.lock = LOCK_INIT(LOCK_EVIDENCE)};

static bool is_news(struct id_map *seen, size_t limit, const struct supervisor_event *event)
{
	const struct file_id key = {.inode = hash_bytes(event, sizeof(*event), hash_secret)};

	scoped_lock(&evidence.lock);
	return seen->count < limit && !id_map_get(seen, key) &&
	       id_map_put(seen, key, &evidence) == 0;
}

void evidence_deny(struct task *task, struct supervisor_event *event)
{
	scoped_writer stack = {0};

	tracing_note_denial(task);
	tracing_take_stack(task, &stack);
	evidence_tell(task, event, &stack);
}

void evidence_denied_read(pid_t tid, const char *path)
{
	struct supervisor_event event = {.kind = EVENT_DENIED_READ};
	scoped_task task = task_find(tid);

	snprintf(event.object, sizeof(event.object), "%s", path);
	if (task)
		evidence_deny(task, &event);
}

void evidence_served_copy(const char *path, int verdict)
{
	struct supervisor_event event = {.kind = EVENT_SERVED_COPY, .code = verdict};

	snprintf(event.object, sizeof(event.object), "%s", path);
	launcher_send(&event, NULL);
}

void evidence_changed(pid_t tid, enum vfs_change_kind kind, const char *path, const char *to)
{
	struct supervisor_event event = {.kind = EVENT_CHANGED, .code = kind};
	scoped_task task = task_find(tid);
	scoped_writer tail = {0};

	event.pid = task ? task->pid : tid;
	snprintf(event.object, sizeof(event.object), "%s", path);
	wire_put_string(&tail, to);
	launcher_send(&event, &tail);
}

static bool opens_existing(long number, uint64_t after_path)
{
	if (syscall_modern_form(number) == SYS_openat)
		return !(after_path & (O_CREAT | O_DIRECTORY));
	return number == SYS_execve || number == SYS_execveat;
}

void evidence_note_miss(struct task *task, long number, const uint64_t arguments[6])
{
	const struct syscall_argument *described =
		syscall_arguments(&supervisor.calls->table[number]);
	const int index = described[0].kind == ARGUMENT_DIRFD;

	if (!supervisor.plan->learns || described[index].kind != ARGUMENT_PATH)
		return;

	struct supervisor_event event = {.kind = EVENT_MISSED,
					 .code = opens_existing(number, arguments[index + 1])};

	if (guest_copy_string(task, (struct guest_ptr){arguments[index]}, event.object, PATH_MAX) <=
		    0 ||
	    event.object[0] != '/')
		return;
	memset(strchr(event.object, '\0'), 0, PATH_MAX - strlen(event.object));
	if (is_news(&evidence.misses, MISS_LIMIT, &event))
		launcher_send(&event, NULL);
}

void evidence_note_refusal(struct task *task, long number, int error, bool is_of_table)
{
	struct supervisor_event event = {.kind = EVENT_REFUSED_CALL, .code = error};

	snprintf(event.program, sizeof(event.program), "%s", task_program_name(task));
	snprintf(event.object, sizeof(event.object), "%s", supervisor.calls->table[number].name);
	event.is_for_log = !is_of_table || !is_news(&evidence.refusals, REFUSAL_LIMIT, &event);
	event.pid = task->pid;
	if (!event.is_for_log || supervisor.plan->audits)
		launcher_send(&event, NULL);
}

void evidence_note_process(enum supervisor_event_kind kind, const struct task *task, int code)
{
	if (kind == EVENT_ENDED && WEXITSTATUS(code) && task->loaded &&
	    program_wants_root(task->loaded->name, WEXITSTATUS(code)))
		evidence_tell(task, &(struct supervisor_event){.kind = EVENT_LACKED_ROOT}, NULL);
	if (supervisor.plan->audits && task->tid == task->pid && task->pid != supervisor.init)
		launcher_send(&(struct supervisor_event){kind, .code = code, .pid = task->pid},
			      NULL);
}

void evidence_tell(const struct task *task, struct supervisor_event *event,
		   const struct wire_writer *tail)
{
	event->pid = task->pid;
	snprintf(event->program, sizeof(event->program), "%s", task_program_name(task));
	launcher_send(event, tail);
}
