#include "supervisor/observe/evidence.h"

#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/scoped.h"
#include "supervisor/guest/memory.h"
#include "supervisor/observe/stacks.h"
#include "vfs/hash.h"

/* The launcher hears of this many different ones, and of no more. */
enum {
	DENIAL_LIMIT = 100,
	MISS_LIMIT = 20000,
};

struct evidence {
	pthread_mutex_t lock;
	/* By hash. A flood of one kind must not hide the other. */
	struct id_map denied_reads;
	struct id_map other_denials;
	struct id_map misses;
	_Atomic uint64_t denials_omitted;
};

struct evidence *evidence_create(uint64_t seed)
{
	struct evidence *evidence = malloc(sizeof(*evidence));

	if (evidence)
		*evidence = (struct evidence){.lock = PTHREAD_MUTEX_INITIALIZER,
					      .denied_reads.seed = seed,
					      .other_denials.seed = seed,
					      .misses.seed = seed};
	return evidence;
}

static bool is_news(struct evidence *evidence, struct id_map *seen, size_t limit,
		    const struct supervisor_event *event)
{
	const struct file_id key = {.inode = hash_bytes(event, sizeof(*event), seen->seed)};

	scoped_lock(&evidence->lock);
	return seen->count < limit && !id_map_get(seen, key) &&
	       id_map_put(seen, key, evidence) == 0;
}

void evidence_deny(struct task *task, struct supervisor_event *event)
{
	struct evidence *evidence = task->sandbox->evidence;
	struct id_map *seen = event->kind == EVENT_DENIED_READ ? &evidence->denied_reads
							       : &evidence->other_denials;
	scoped_writer stack = {0};

	task->traced.denied = true;
	snprintf(event->program, sizeof(event->program), "%s", task_program(task));
	if (!is_news(evidence, seen, DENIAL_LIMIT, event)) {
		evidence->denials_omitted++;
		return;
	}
	event->pid = task->pid;
	stacks_take(task, &stack);
	sandbox_tell(task->sandbox, event, &stack);
}

uint64_t evidence_denials_omitted(const struct sandbox *sandbox)
{
	return sandbox->evidence->denials_omitted;
}

void evidence_note_change(void *sandbox, pid_t tid, enum vfs_change_kind kind, const char *path,
			  const char *to)
{
	struct supervisor_event event = {.kind = EVENT_CHANGED, .code = kind};
	scoped_task task = task_find(sandbox, tid);
	scoped_writer tail = {0};

	event.pid = task ? task->pid : tid;
	snprintf(event.object, sizeof(event.object), "%s", path);
	wire_put_string(&tail, to);
	sandbox_tell(sandbox, &event, &tail);
}

static bool opens_existing(long number, const uint64_t arguments[6])
{
	if (number == SYS_open || number == SYS_openat)
		return !(arguments[number == SYS_open ? 1 : 2] & (O_CREAT | O_DIRECTORY));
	return number == SYS_execve || number == SYS_execveat;
}

void evidence_note_miss(struct task *task, long number, const uint64_t arguments[6])
{
	struct evidence *evidence = task->sandbox->evidence;
	const struct syscall_argument *described = syscall_table[number].arguments;
	const int index = described[0].kind == ARGUMENT_DIRFD;

	if (!task->sandbox->plan->learns || described[index].kind != ARGUMENT_PATH)
		return;

	struct supervisor_event event = {.kind = EVENT_MISSED,
					 .code = opens_existing(number, arguments)};

	if (guest_copy_string(task, (struct guest_ptr){arguments[index]}, event.object, PATH_MAX) <=
		    0 ||
	    event.object[0] != '/')
		return;
	memset(strchr(event.object, '\0'), 0, PATH_MAX - strlen(event.object));
	if (is_news(evidence, &evidence->misses, MISS_LIMIT, &event))
		sandbox_tell(task->sandbox, &event, NULL);
}
