#include "supervisor/credentials/credentials.h"

#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/hash.h"
#include "base/proc_stat.h"
#include "supervisor/fastpath/call_sites.h"
#include "supervisor/guest/needs.h"
#include "supervisor/guest/signal_rights.h"
#include "supervisor/ptrace/emulate.h"

enum {
	MOST_KEPT_BYTES = 16 << 20
};

/* Each set is kept once and for good, so that any thread may read another task's. */
static struct {
	struct lock lock;
	struct id_map by_hash;
	size_t bytes;
} kept = {.lock = LOCK_INIT(LOCK_CREDENTIALS)};

static const struct credentials *keep(const struct credentials *credentials)
{
	const size_t size = credentials_size(credentials);
	const struct file_id key = {size, hash_bytes(credentials, size, hash_secret)};

	scoped_lock(&kept.lock);

	const struct credentials *found = id_map_get(&kept.by_hash, key);

	if (found || kept.bytes + size > MOST_KEPT_BYTES)
		return found;

	scoped_free struct credentials *copy = malloc(size);

	if (!copy || id_map_put(&kept.by_hash, key, memcpy(copy, credentials, size)) < 0)
		return NULL;
	kept.bytes += size;
	return move_pointer(&copy);
}

void credentials_inherit(struct task *task, const struct task *from)
{
	task->caller.credentials = from->caller.credentials;
	task->traps_ids = from->traps_ids;
}

long credentials_change(struct task *task, long number, struct emulated_call call)
{
	const struct credentials *before = task_credentials(task);
	scoped_writer request = {0};
	scoped_free char *answer = NULL;

	call.tid = task->tid;
	wire_put_raw(&request, &call, sizeof(call));
	wire_put_raw(&request, before, credentials_size(before));

	const struct emulator_question question = {{EMULATOR_CREDENTIALS, .value = number},
						   request.data,
						   request.size,
						   guest_meet_need,
						   task};
	const int64_t size = request.failed ? -ENOMEM : emulator_ask(question, &answer);

	if (size < 0)
		return size < -EHWPOISON ? -EIO : size;

	struct wire_reader in = {(const uint8_t *)answer, (size_t)size, false};
	const uint32_t result = (uint32_t)wire_get_u64(&in);
	const struct credentials *after = credentials_get(&in);

	if (!after || !(after = keep(after)))
		return -ENOMEM;
	/* The stub is the whole address space's, and answers for the first credentials. */
	if (!vfs_acts_as_first(before) || !vfs_acts_as_first(after))
		call_sites_turn_off(task);
	task->caller.credentials = after;
	return result;
}

/* Where --syscalls takes seccomp(2) away, the launcher has the calls for ids served instead. */
static bool lacks_filter(const struct task *task)
{
	return vfs_users_can_change() && !task->traps_ids && !narrowed_fate_of(SYS_seccomp);
}

int credentials_after_exec(struct task *task, struct loader_ids *out)
{
	struct owner owner = {0};
	const mode_t mode = task->loaded->node ? vfs_program_owner(task->loaded->node, &owner) : 0;
	const struct emulated_call call = {.arguments = {mode, owner.uid, owner.gid}};
	const bool may_change = task->caller.credentials ||
				(vfs_users_can_change() && (mode & (S_ISUID | S_ISGID)));
	const long is_secure = may_change ? credentials_change(task, SYS_execve, call) : 0;
	const struct credentials *now = task_credentials(task);

	*out = (struct loader_ids){now->user.real,  now->user.effective,
				   now->group.real, now->group.effective,
				   is_secure > 0,   !vfs_acts_as_first(now) && lacks_filter(task)};
	return is_secure < 0 ? (int)is_secure : 0;
}

bool credentials_add_filter(struct task *task)
{
	return lacks_filter(task) && emulate(task, 0) == CALL_DEFERRED;
}

static bool may_signal_pidfd(struct task *task, int pidfd, int signal)
{
	scoped_free char *text = NULL;
	char name[32];

	snprintf(name, sizeof(name), "fdinfo/%d", pidfd);
	return task_read_proc(task, name, &text) < 0 ||
	       signal_is_allowed(task, (pid_t)proc_labelled_number(text, "\nPid:", 10), signal);
}

bool credentials_on_call(struct task *task, struct registers *registers)
{
	const struct call_site call = registers_call(registers);
	const struct credentials *own = task_credentials(task);
	const struct id_set ids =
		call.number == SYS_getuid || call.number == SYS_geteuid ? own->user : own->group;

	if (call.number == SYS_getuid || call.number == SYS_getgid)
		registers_skip_call(registers, ids.real);
	else if (call.number == SYS_geteuid || call.number == SYS_getegid)
		registers_skip_call(registers, ids.effective);
	else if (call.number != SYS_pidfd_send_signal)
		return false;
	else if (!may_signal_pidfd(task, (int)call.arguments[0], (int)call.arguments[1]))
		registers_skip_call(registers, -EPERM);
	return true;
}
