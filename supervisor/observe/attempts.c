#include "supervisor/observe/attempts.h"

#include <stdio.h>
#include <string.h>

#include "supervisor/notify/call.h"
#include "supervisor/observe/evidence.h"

struct attempt {
	int dir;
	struct supervisor_event event;
};

/* No call has more than two paths. */
static _Thread_local struct {
	struct attempt items[2];
	size_t count;
	enum path_access access;
} current;

void attempts_note_path(int dir, const char *text)
{
	if (!supervisor.plan->audits || !text[0] || current.count == ARRAY_LENGTH(current.items))
		return;

	struct attempt *attempt = &current.items[current.count++];

	attempt->dir = dir;
	memcpy(attempt->event.object, text, strlen(text) + 1);
	current.access = ACCESS_WRITE;
}

void attempts_note_open(unsigned flags)
{
	if (flags & O_PATH)
		current.access = ACCESS_LOOK;
	else if (!(flags & (O_ACCMODE | O_CREAT | O_TRUNC)))
		current.access = ACCESS_READ;
}

static bool is_noted(const char *path)
{
	return name_filter_passes(&supervisor.plan->view.noted_names, path, strchr(path, '\0'));
}

void attempts_note_opened(pid_t tid, const char *path, bool reads_decoy)
{
	scoped_task task = reads_decoy ? task_find(tid) : NULL;
	struct supervisor_event *event = &current.items[0].event;

	/* The call's own text may not show where it has led. */
	if (task || is_noted(path))
		memcpy(event->object, path, strlen(path) + 1);
	event->kind = EVENT_OPENED_DECOY;
	if (task)
		evidence_tell(task, event, NULL);
}

static void tell(struct task *task, struct attempt *attempt, long number, enum path_access access)
{
	char start[PATH_MAX] = "";
	char link[40] = "/proc/thread-self/cwd";
	scoped_writer tail = {0};

	if (attempt->dir != AT_FDCWD)
		snprintf(link, sizeof(link), "/proc/thread-self/fd/%d", attempt->dir);
	if (attempt->event.object[0] != '/')
		vfs_readlink(&task->caller, (struct vfs_path){AT_FDCWD, .text = link}, start);
	wire_put_u8(&tail, (uint8_t)access);
	wire_put_string(&tail, supervisor.calls->table[number].name);
	wire_put_string(&tail, start);
	evidence_tell(task, &attempt->event, &tail);
}

void attempts_note_result(struct task *task, long number, long result)
{
	const enum path_access access = call_only_asks(number) ? ACCESS_LOOK : current.access;
	const bool was_kept_out =
		result == -EACCES || result == -EROFS || result == -EPERM || result == -ENOENT;
	const bool is_retried = result == VFS_WAIT || result == VFS_STALE_FDS;

	for (size_t i = 0; i < current.count && !is_retried; i++) {
		struct supervisor_event *event = &current.items[i].event;

		event->kind = EVENT_ATTEMPTED;
		event->code = result < 0 && result >= -EHWPOISON ? (int)-result : 0;
		if ((access == ACCESS_WRITE && was_kept_out) || is_noted(event->object))
			tell(task, &current.items[i], number, access);
	}
	current.count = 0;
	if (result == -EPERM && supervisor.plan->audits)
		evidence_note_refusal(task, number, EPERM, false);
}
