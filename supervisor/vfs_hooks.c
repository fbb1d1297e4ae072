#include "supervisor/vfs_hooks.h"

#include <string.h>
#include <sys/param.h>

#include "protocol/init.h"
#include "protocol/loader.h"
#include "supervisor/fastpath/affinity.h"
#include "supervisor/fastpath/stub_requests.h"
#include "supervisor/guest/memory.h"
#include "supervisor/guest/thread_name.h"
#include "supervisor/guest/zombies.h"
#include "supervisor/limits/limits.h"
#include "supervisor/notify/workers.h"
#include "supervisor/observe/attempts.h"
#include "supervisor/observe/evidence.h"
#include "supervisor/ptrace/restart.h"

enum {
	ARGUMENTS_LIMIT = 8 << 20
};

static bool is_being_served(struct task *task)
{
	if (!lock_try(&task->serving))
		return true;
	lock_release(&task->serving);
	return false;
}

static int describe(pid_t tid, struct vfs_task *out)
{
	scoped_task task = task_find(tid);

	*out = (struct vfs_task){.pid = tid, .is_zombie = !task};
	if (!task)
		return zombies_include(tid) ? 0 : -ESRCH;
	out->pid = task->pid;
	out->is_init = task->pid == supervisor.init;
	out->credentials = task->caller.credentials;
	out->is_in_call = is_being_served(task);
	out->never_writes = task_runs(task, "touch") || task_runs(task, "truncate");
	out->program = task->loaded ? task->loaded->node : NULL;
	vfs_context_describe(task->caller.context, out);
	return 0;
}

static int stat_guest_fd(pid_t tid, int number, struct statx *out)
{
	for (scoped_task task = task_find(tid); task; task_move_to_successor(&task)) {
		int err = task_stat_descriptor(task, number, out);

		if (err != -ESRCH)
			return err;
	}
	return -ESRCH;
}

static int open_proc(pid_t tid, const char *name, int flags, struct host_fd *out)
{
	if (strcmp(name, "status") == 0)
		affinity_suspend(false);
	for (scoped_task task = task_find(tid); task; task_move_to_successor(&task)) {
		int err = task_open_proc(task, name, flags, out);

		if (err != -ESRCH)
			return err;
	}
	return flags == O_RDONLY ? zombie_open_proc(tid, name, out) : -ESRCH;
}

/* They are empty until the loader has run. */
static struct loader_notes read_notes(struct task *task)
{
	const struct guest_ptr at = {task->loaded->plan + offsetof(struct loader_plan, notes)};
	struct loader_notes notes;

	return guest_read(task, &notes, at, sizeof(notes)) < 0 ? (struct loader_notes){0} : notes;
}

static int read_arguments_of(struct task *task, struct wire_writer *out)
{
	if (!task->loaded) {
		wire_put_raw(out, INIT_NAME, sizeof(INIT_NAME));
		return 0;
	}

	const struct loader_notes notes = read_notes(task);

	if (notes.arguments_size > 0 && notes.arguments_size <= ARGUMENTS_LIMIT &&
	    guest_append(task, out, (struct guest_ptr){notes.arguments}, notes.arguments_size) == 0)
		return 0;
	return task_append_proc(task, "cmdline", out);
}

static int read_arguments(pid_t tid, struct wire_writer *out)
{
	for (scoped_task task = task_find(tid); task; task_move_to_successor(&task)) {
		int err = read_arguments_of(task, out);

		if (err != -ESRCH)
			return err;
	}
	return zombies_include(tid) ? 0 : -ESRCH;
}

static int read_auxiliary_vector(pid_t tid, struct wire_writer *out)
{
	scoped_task task = task_find(tid);
	struct loader_auxv vector;

	if (task && task->loaded &&
	    guest_read(task, &vector,
		       (struct guest_ptr){task->loaded->plan + offsetof(struct loader_plan, auxv)},
		       sizeof(vector)) == 0)
		wire_put_raw(out, vector.words, MIN(vector.size, sizeof(vector.words)));
	return task ? 0 : -ESRCH;
}

static int check_room(pid_t tid)
{
	scoped_task task = task_find(tid);

	return task ? guest_check_room(task, 1) : -ESRCH;
}

static enum vfs_git_role git_role(pid_t tid)
{
	scoped_task task = task_find(tid);
	struct loaded_program *program = task ? task->loaded : NULL;

	if (!program || strcmp(program->name, "git") != 0)
		return VFS_NOT_GIT;
	if (!program->git_role)
		program->git_role = read_notes(task).git_role;
	return program->git_role;
}

_Thread_local struct task *vfs_hooks_caller;

static bool is_abandoned(void)
{
	return sandbox_is_ending() || (vfs_hooks_caller && task_is_dying(vfs_hooks_caller));
}

static void journal_grew(void)
{
	launcher_send(&(struct supervisor_event){.kind = EVENT_JOURNAL_GREW}, NULL);
}

struct vfs_guests vfs_hooks(bool audits)
{
	return (struct vfs_guests){
		.describe = describe,
		.list = tasks_list,
		.stat_descriptor = stat_guest_fd,
		.open_proc = open_proc,
		.read_arguments = read_arguments,
		.opened = attempts_note_opened,
		.check_room = check_room,
		.drop_held = stub_requests_drop_held,
		.list_zombies = zombies_list,
		.open_name = thread_name_open,
		.read_auxiliary_vector = read_auxiliary_vector,
		.written_name = thread_name_get,
		.replaces_descriptors = true,
		.denied_read = evidence_denied_read,
		.served_copy = evidence_served_copy,
		.git_role = git_role,
		.going_slow = workers_replace_self,
		.is_abandoned = is_abandoned,
		.wake = tracer_wake,
		.journal_grew = journal_grew,
		.changed = audits ? evidence_changed : NULL,
		.may_grow = limits_look_again,
		.out_of_room = limits_note_refusal,
	};
}
