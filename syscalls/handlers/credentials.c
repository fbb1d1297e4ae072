/* The calls that read and change a task's credentials; see supervisor/credentials/credentials.h. */
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "supervisor/credentials/credentials.h"
#include "supervisor/guest/zombies.h"
#include "supervisor/observe/evidence.h"
#include "syscalls/handlers/forwarded.h"

static long change(struct task *task, long number, uint64_t first, uint64_t second, uint64_t third)
{
	if (!vfs_users_can_change())
		return -EPERM;
	if (credentials_add_filter(task))
		return CALL_DEFERRED;
	return credentials_change(task, number,
				  (struct emulated_call){.arguments = {first, second, third}});
}

static long write_ids(struct task *task, const struct getresuid_args *args, struct id_set ids)
{
	return guest_write(task, args->real, &ids.real, sizeof(uint32_t))
		       ?: guest_write(task, args->effective, &ids.effective, sizeof(uint32_t))
		       ?: guest_write(task, args->saved, &ids.saved, sizeof(uint32_t));
}

long sys_getresuid(struct task *task, const struct getresuid_args *args)
{
	return write_ids(task, args, task_credentials(task)->user);
}

long sys_getresgid(struct task *task, const struct getresgid_args *args)
{
	return write_ids(task, &(struct getresuid_args){args->real, args->effective, args->saved},
			 task_credentials(task)->group);
}

long sys_getgroups(struct task *task, const struct getgroups_args *args)
{
	const struct credentials *own = task_credentials(task);
	const int count = (int)own->group_count;

	if (args->count == 0)
		return count;
	if (args->count < count)
		return -EINVAL;
	return guest_write(task, args->groups, own->groups, (size_t)count * sizeof(gid_t)) ?: count;
}

long sys_setgroups(struct task *task, const struct setgroups_args *args)
{
	if (!vfs_users_can_change())
		evidence_note_refusal(task, SYS_setgroups, EPERM, true);
	return change(task, SYS_setgroups, (unsigned)args->count, args->groups.addr, 0);
}

/* Node.js asks this at its start, which is not worth the start of the emulator. */
long sys_capget(struct task *task, const struct capget_args *args)
{
	const uint32_t preferred = _LINUX_CAPABILITY_VERSION_3;
	struct __user_cap_header_struct header;

	if (guest_read(task, &header, args->header, sizeof(header)) < 0)
		return -EFAULT;

	const size_t size = capability_data_size(header.version);

	if (size == 0)
		return guest_write(task, args->header, &preferred, sizeof(preferred))
			       ?: (args->data.addr ? -EINVAL : 0);
	if (!args->data.addr)
		return 0; /* asks for the version */
	if (header.pid != 0 && !tasks_include(header.pid))
		return header.pid < 0 ? -EINVAL : -ESRCH;

	scoped_task target = task_find(header.pid ?: task->tid);
	const struct credentials *own = task_credentials(target);
	const struct __user_cap_data_struct halves[] = {
		{(uint32_t)own->effective, (uint32_t)own->permitted, (uint32_t)own->inheritable},
		{own->effective >> 32, own->permitted >> 32, own->inheritable >> 32}};

	return guest_write(task, args->data, halves, size);
}

long sys_capset(struct task *task, const struct capset_args *args)
{
	if (!vfs_users_can_change())
		return forward_call(task, SYS_capset, args, sizeof(*args));
	return change(task, SYS_capset, args->header.addr, args->data.addr, 0);
}

long prctl_on_credentials(struct task *task, const struct prctl_args *args)
{
	const int option = args->option;
	const struct emulated_call call = {.arguments = {(uint64_t)option, args->first,
							 args->second, args->third, args->fourth}};

	/* The real credentials have no capability, so none of this can give them one. */
	if (!vfs_users_can_change())
		return option == PR_CAPBSET_DROP || option == PR_SET_KEEPCAPS ||
				       option == PR_SET_SECUREBITS
			       ? -EINVAL
			       : CALL_CONTINUE;
	/* libcap asks this in every program, which is not worth the start of the emulator. */
	if (option == PR_CAPBSET_READ)
		return args->first > CAP_CHECKPOINT_RESTORE
			       ? -EINVAL
			       : (long)(task_credentials(task)->bounding >> args->first & 1);
	return credentials_change(task, SYS_prctl, call);
}

/* posix_spawn(3) may set each id to what it is, and that has to be cheap. */
static long set_ids(struct task *task, long number, struct id_set own, int first, int second,
		    int third)
{
	const uint32_t wanted[] = {(uint32_t)first, (uint32_t)second, (uint32_t)third};
	bool is_same = own.effective == own.real && own.saved == own.real && own.file == own.real;

	for (size_t i = 0; i < ARRAY_LENGTH(wanted); i++)
		is_same &= wanted[i] == NO_ID || wanted[i] == own.real;
	return is_same ? 0 : change(task, number, wanted[0], wanted[1], wanted[2]);
}

#define SET_IDS(call, set, ...) set_ids(task, SYS_##call, task_credentials(task)->set, __VA_ARGS__)

#define ID_CALLS(kind, ids)                                                                  \
	long sys_get##kind(struct task *task, UNUSED const struct get##kind##_args *args)    \
	{                                                                                    \
		return task_credentials(task)->ids.real;                                     \
	}                                                                                    \
	long sys_gete##kind(struct task *task, UNUSED const struct gete##kind##_args *args)  \
	{                                                                                    \
		return task_credentials(task)->ids.effective;                                \
	}                                                                                    \
	long sys_set##kind(struct task *task, const struct set##kind##_args *args)           \
	{                                                                                    \
		return args->id == -1 ? -EINVAL : SET_IDS(set##kind, ids, args->id, -1, -1); \
	}                                                                                    \
	long sys_setre##kind(struct task *task, const struct setre##kind##_args *args)       \
	{                                                                                    \
		return SET_IDS(setre##kind, ids, args->real, args->effective, -1);           \
	}                                                                                    \
	long sys_setres##kind(struct task *task, const struct setres##kind##_args *args)     \
	{                                                                                    \
		return SET_IDS(setres##kind, ids, args->real, args->effective, args->saved); \
	}                                                                                    \
	long sys_setfs##kind(struct task *task, const struct setfs##kind##_args *args)       \
	{                                                                                    \
		const uint32_t former = task_credentials(task)->ids.file;                    \
                                                                                             \
		return SET_IDS(setfs##kind, ids, args->id, -1, -1) == CALL_DEFERRED          \
			       ? CALL_DEFERRED                                               \
			       : (long)former;                                               \
	}

ID_CALLS(uid, user)
ID_CALLS(gid, group)
