/* Guests have the supervisor's ids and no capability, for good. */
#include <linux/capability.h>
#include <string.h>
#include <unistd.h>

#include "base/scoped.h"
#include "supervisor/guest/zombies.h"
#include "syscalls/handlers/handlers.h"

static long write_thrice(struct task *task, const struct getresuid_args *args, uint32_t id)
{
	int err = guest_write(task, args->real, &id, sizeof(id));

	if (err == 0)
		err = guest_write(task, args->effective, &id, sizeof(id));
	return err < 0 ? err : guest_write(task, args->saved, &id, sizeof(id));
}

long sys_getuid(UNUSED struct task *task, UNUSED const struct getuid_args *args)
{
	return getuid();
}

long sys_getgid(UNUSED struct task *task, UNUSED const struct getgid_args *args)
{
	return getgid();
}

long sys_getresuid(struct task *task, const struct getresuid_args *args)
{
	return write_thrice(task, args, getuid());
}

long sys_getresgid(struct task *task, const struct getresgid_args *args)
{
	return write_thrice(
		task, &(struct getresuid_args){args->real, args->effective, args->saved}, getgid());
}

long sys_getgroups(struct task *task, const struct getgroups_args *args)
{
	int count = getgroups(0, NULL);

	if (args->count == 0)
		return count;
	if (args->count < count)
		return -EINVAL;

	scoped_free gid_t *groups = calloc((size_t)count + 1, sizeof(gid_t));

	if (!groups || getgroups(count, groups) < 0)
		return -ENOMEM;

	int err = guest_write(task, args->groups, groups, (size_t)count * sizeof(gid_t));

	return err < 0 ? err : count;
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

static const struct __user_cap_data_struct no_capabilities[2];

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
	return guest_write(task, args->data, no_capabilities, (size_t)size);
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
	return memcmp(wanted, no_capabilities, sizeof(wanted)) == 0 ? 0 : -EPERM;
}

static long keep_ids(uint32_t own, int first, int second, int third)
{
	const int wanted[] = {first, second, third};

	for (size_t i = 0; i < ARRAY_LENGTH(wanted); i++) {
		if (wanted[i] != -1 && (uint32_t)wanted[i] != own)
			return -EPERM;
	}
	return 0;
}

#define ID_CALLS(kind)                                                                          \
	long sys_set##kind(UNUSED struct task *task, const struct set##kind##_args *args)       \
	{                                                                                       \
		return args->id == -1 ? -EINVAL : keep_ids(get##kind(), args->id, -1, -1);      \
	}                                                                                       \
	long sys_setre##kind(UNUSED struct task *task, const struct setre##kind##_args *args)   \
	{                                                                                       \
		return keep_ids(get##kind(), args->real, args->effective, -1);                  \
	}                                                                                       \
	long sys_setres##kind(UNUSED struct task *task, const struct setres##kind##_args *args) \
	{                                                                                       \
		return keep_ids(get##kind(), args->real, args->effective, args->saved);         \
	}                                                                                       \
	long sys_setfs##kind(UNUSED struct task *task,                                          \
			     UNUSED const struct setfs##kind##_args *args)                      \
	{                                                                                       \
		return get##kind();                                                             \
	}

ID_CALLS(uid)
ID_CALLS(gid)
