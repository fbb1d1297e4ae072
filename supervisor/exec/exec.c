#include "supervisor/exec/exec.h"

#include <elf.h>
#include <stddef.h>
#include <string.h>

#include "base/stat.h"
#include "supervisor/credentials/credentials.h"
#include "supervisor/exec/audit.h"
#include "supervisor/exec/prepare.h"
#include "supervisor/fastpath/affinity.h"
#include "supervisor/fastpath/stub_requests.h"
#include "supervisor/limits/limits.h"
#include "supervisor/notify/call.h"
#include "supervisor/observe/evidence.h"
#include "supervisor/observe/tracing.h"
#include "supervisor/ptrace/stop.h"

/* A task has one from the call until the loader has asked for it. It is guarded by `serving`. */
TASK_LOCAL(struct exec *, exec_of, exec_free);

static struct exec_call decode(const struct call_site *site)
{
	const uint64_t *raw = site->arguments;

	if (site->number == SYS_execve)
		return (struct exec_call){{AT_FDCWD}, {raw[0]}, {raw[1]}, {raw[2]}, 0};
	return (struct exec_call){{(int)raw[0]}, {raw[1]}, {raw[2]}, {raw[3]}, (int)raw[4]};
}

static bool holds_text(struct task *task, struct guest_ptr address, const char *expected)
{
	char found[32];

	return guest_copy_string(task, address, found, sizeof(found)) >= 0 &&
	       strcmp(found, expected) == 0;
}

/* The loader's copy serves unless it has been unmapped, since a vfork child must write little. */
static int find_loader_path(struct task *task, const struct call_site *site, struct guest_ptr *out)
{
	out->addr = task->loaded->loader_path;
	if (holds_text(task, *out, LOADER_PATH))
		return 0;
	out->addr = spare_stack(site, sizeof(LOADER_PATH));
	return guest_write(task, *out, LOADER_PATH, sizeof(LOADER_PATH));
}

static int redirect(struct task *task, const struct exec_call *call, struct call_site *site)
{
	/* Before its first exec the command is our fork, with our descriptor and our strings. */
	struct guest_ptr path = {(uint64_t) ""};
	int dir = task->loaded ? AT_FDCWD : supervisor.plan->loader.raw;
	int err = task->loaded ? find_loader_path(task, site, &path) : 0;

	/* A filter of the guest's own may allow only the call that it made. */
	if (task->loaded && site->number == SYS_execve && !narrowed_fate_of(SYS_execve)) {
		site->arguments[0] = path.addr;
		return err;
	}
	*site = (struct call_site){SYS_execveat,
				   {(uint64_t)dir, path.addr, call->argv.addr, call->envp.addr,
				    task->loaded ? 0 : AT_EMPTY_PATH},
				   site->next,
				   site->stack};
	return err;
}

static int prepare(struct task *task, struct call_site *site)
{
	if (site->number != SYS_execve && site->number != SYS_execveat)
		return -ENOSYS;

	struct exec_call call = decode(site);

	exec_free(exec_of(task));
	/* The program must see whatever the host has finished. */
	vfs_expire_unwatched();

	int err = exec_prepare(task, &call, exec_of(task));

	if (err == -ENOENT)
		evidence_note_miss(task, site->number, site->arguments);
	if (err == 0)
		err = redirect(task, &call, site);
	if (err == 0 && !stop_advance(task, ON_EXEC))
		err = -ENOSYS;
	if (err < 0)
		exec_free(exec_of(task));
	return err;
}

void exec_on_call(struct task *task, struct registers *registers)
{
	struct call_site site = registers_call(registers);
	const int err = prepare(task, &site);

	if (err < 0)
		registers_skip_call(registers, err);
	else
		registers_set_call(registers, &site);
	if (err == 0 && task->tid != task->pid)
		task_disown_id(task);
}

static uint64_t auxiliary_value(struct task *task, uint64_t type)
{
	scoped_free char *bytes = NULL;
	int size = task_read_proc(task, "auxv", &bytes);

	for (int at = 0; at + (int)sizeof(Elf64_auxv_t) <= size; at += sizeof(Elf64_auxv_t)) {
		const Elf64_auxv_t *pair = (const Elf64_auxv_t *)(bytes + at);

		if (pair->a_type == type)
			return pair->a_un.a_val;
	}
	return 0;
}

/*
 * Another thread could have changed the path before the kernel read it. Even one that still led to
 * the loader, through `..`, would tell which directories the host has.
 */
static bool runs_loader(struct task *task, bool first_exec)
{
	struct statx status;

	return task_stat_proc(task, "exe", &status) == 0 &&
	       same_file(file_id_of(&status), supervisor.plan->loader_file) &&
	       (first_exec || holds_text(task, (struct guest_ptr){auxiliary_value(task, AT_EXECFN)},
					 LOADER_PATH));
}

static struct exec *take_exec(struct task *task)
{
	scoped_lock(&task->serving);
	return stop_state_of(task) == STOP_EXECING ? move_pointer(exec_of(task)) : NULL;
}

static void announce(struct task *caller, struct task *task, void (*on_first)(struct task *task))
{
	struct exec *exec = *exec_of(task);

	if (tracing_stops_calls()) {
		task->loaded->loader_start =
			auxiliary_value(task, AT_PHDR) & ~(uint64_t)(PAGE_BYTES - 1);
		tracing_end_call(caller, 0);
	}
	if (tracing_stops_calls() || host_fd_valid(supervisor.plan->crashes))
		host_fd_duplicate(exec->program, &task->loaded->file);
	if (!caller->loaded)
		on_first(task);
	exec_audit(task, &exec->hashed, exec->plan.prefix_count > 0 ? &exec->script : NULL);
}

bool exec_on_done(pid_t pid, void (*on_first)(struct task *task))
{
	unsigned long former_tid;

	if (ptrace(PTRACE_GETEVENTMSG, pid, 0, &former_tid) < 0)
		return false;

	scoped_task caller = task_find((pid_t)former_tid);
	scoped_task leader = task_find(pid);
	struct exec *exec = caller ? take_exec(caller) : NULL;

	if (!exec)
		return false;

	/* It takes the old one's place in the table, so the process never seems to be gone. */
	struct task *task =
		task_create(pid, pid, vfs_context_share(caller->caller.context), exec->loaded);

	if (!task) {
		exec_free(&exec);
		return false;
	}

	scoped_lock(&task->serving);
	*exec_of(task) = exec;
	task->filtered = caller->filtered;
	credentials_inherit(task, caller);
	task_retire(caller);
	if (leader && leader != caller) {
		limits_release_child(leader);
		task_retire(leader);
	}
	if (leader != caller)
		affinity_after_takeover(pid);
	if (!runs_loader(task, !caller->loaded))
		return false;
	announce(caller, task, on_first);
	return true;
}

static int give_file(struct task *task, struct host_fd file, struct loader_image *image)
{
	image->fd = host_fd_valid(file) ? guest_add_fd(task, file, true) : 0;
	return image->fd < 0 ? image->fd : 0;
}

long exec_serve_loader(struct task *task, const struct loader_request *request)
{
	struct exec *exec = *exec_of(task);

	if (!exec || exec->loaded != task->loaded)
		return -EINVAL;
	*exec_of(task) = NULL;
	task->loaded->plan = request->plan.addr;
	task->loaded->loader_path = request->loader_path;
	task->loaded->stub_state = request->stub_state;

	int err = credentials_after_exec(task, &exec->plan.ids);

	if (err == 0)
		err = give_file(task, exec->program, &exec->plan.program);
	if (err == 0)
		err = give_file(task, exec->interpreter, &exec->plan.interpreter);
	stub_requests_plan(task, &exec->plan.stub);
	if (err == 0)
		err = guest_write(task, request->plan, &exec->plan,
				  offsetof(struct loader_plan, prefix) + exec->plan.prefix_size);
	exec_free(&exec);
	task->loaded->call_instruction = request->call_instruction;
	return err;
}
