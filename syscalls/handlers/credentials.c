/* The calls that read and change a task's credentials; see supervisor/credentials/credentials.h. */
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/scoped.h"
#include "supervisor/credentials/credentials.h"
#include "supervisor/guest/zombies.h"
#include "supervisor/observe/evidence.h"
#include "syscalls/handlers/handlers.h"

static long change(struct task *task, long number, struct credentials_call call,
		   const gid_t *groups)
{
	if (!vfs_users_can_change())
		return -EPERM;
	return credentials_add_filter(task) ? CALL_DEFERRED
					    : credentials_change(task, number, call, groups);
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
	const size_t count = (unsigned)args->count;

	if (!vfs_users_can_change())
		evidence_note_refusal(task, SYS_setgroups, EPERM, true);
	if (!credentials_can(task_credentials(task), CAP_SETGID))
		return -EPERM;
	if (count > NGROUPS_MAX)
		return -EINVAL;

	scoped_free gid_t *groups = calloc(count + 1, sizeof(gid_t));
	const int err =
		groups ? guest_read(task, groups, args->groups, count * sizeof(gid_t)) : -ENOMEM;

	return err < 0 ? err
		       : change(task, SYS_setgroups, (struct credentials_call){{count}}, groups);
}

/* Returns the size of the data that goes with the header. */
static long read_header(struct task *task, struct guest_ptr at,
			struct __user_cap_header_struct *header)
{
	const uint32_t preferred = _LINUX_CAPABILITY_VERSION_3;
	int err = guest_read(task, header, at, sizeof(*header));

	if (err < 0)
		return err;
	if (header->version == _LINUX_CAPABILITY_VERSION_1)
		return sizeof(struct __user_cap_data_struct);
	if (header->version == _LINUX_CAPABILITY_VERSION_2 || header->version == preferred)
		return 2 * sizeof(struct __user_cap_data_struct);
	err = guest_write(task, at, &preferred, sizeof(preferred));
	return err < 0 ? err : -EINVAL;
}

long sys_capget(struct task *task, const struct capget_args *args)
{
	struct __user_cap_header_struct header;
	long size = read_header(task, args->header, &header);

	if (!args->data.addr && size != -EFAULT)
		return 0; /* asks for the version */
	if (size < 0 || header.pid < 0)
		return size < 0 ? size : -EINVAL;
	if (header.pid != 0 && !tasks_include(header.pid))
		return -ESRCH;

	scoped_task other = task_find(header.pid);
	const struct credentials *own = task_credentials(header.pid ? other : task);
	struct __user_cap_data_struct data[2];

	for (int i = 0; i < 2; i++)
		data[i] = (struct __user_cap_data_struct){(uint32_t)(own->effective >> 32 * i),
							  (uint32_t)(own->permitted >> 32 * i),
							  (uint32_t)(own->inheritable >> 32 * i)};
	return guest_write(task, args->data, data, (size_t)size);
}

long sys_capset(struct task *task, const struct capset_args *args)
{
	struct __user_cap_header_struct header;
	struct __user_cap_data_struct wanted[2] = {0};
	long size = read_header(task, args->header, &header);
	long err = size < 0 ? size : guest_read(task, wanted, args->data, (size_t)size);

	if (err < 0)
		return err;
	if (header.pid != 0 && header.pid != task->tid)
		return -EPERM;

	const struct credentials_call call = {
		{wanted[0].effective | (uint64_t)wanted[1].effective << 32,
		 wanted[0].permitted | (uint64_t)wanted[1].permitted << 32,
		 wanted[0].inheritable | (uint64_t)wanted[1].inheritable << 32}};

	if (!vfs_users_can_change() && !(call.arguments[0] | call.arguments[1] | call.arguments[2]))
		return 0;
	return change(task, SYS_capset, call, NULL);
}

long prctl_on_credentials(struct task *task, const struct prctl_args *args)
{
	const int option = args->option;
	const struct credentials_call call = {
		{(uint64_t)option, args->first, args->second, args->third, args->fourth}};

	/* The real credentials have no capability, so none of this can give them one. */
	if (!vfs_users_can_change())
		return option == PR_CAPBSET_DROP || option == PR_SET_KEEPCAPS ||
				       option == PR_SET_SECUREBITS
			       ? -EINVAL
			       : CALL_CONTINUE;
	/* libcap asks this in every program that links it, which is not worth the emulator's start.
	 */
	if (option == PR_CAPBSET_READ)
		return args->first > CAP_CHECKPOINT_RESTORE
			       ? -EINVAL
			       : (long)(task_credentials(task)->bounding >> args->first & 1);
	return credentials_change(task, SYS_prctl, call, NULL);
}

/* posix_spawn(3) may set each id to what it is, and that has to be cheap. */
static long set_ids(struct task *task, long number, struct id_set own, int first, int second,
		    int third)
{
	const uint32_t wanted[] = {(uint32_t)first, (uint32_t)second, (uint32_t)third};
	bool is_same = own.effective == own.real && own.saved == own.real && own.file == own.real;

	for (size_t i = 0; i < ARRAY_LENGTH(wanted); i++)
		is_same &= wanted[i] == NO_ID || wanted[i] == own.real;
	return is_same ? 0
		       : change(task, number,
				(struct credentials_call){{wanted[0], wanted[1], wanted[2]}}, NULL);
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
