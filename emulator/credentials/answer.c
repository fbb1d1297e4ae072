#include <errno.h>
#include <linux/securebits.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/scoped.h"
#include "emulator/credentials/rules.h"

static int compare_groups(const void *left, const void *right)
{
	const gid_t first = *(const gid_t *)left;
	const gid_t second = *(const gid_t *)right;

	return (first > second) - (first < second);
}

static int set_groups(const struct caller *caller, uint64_t count, struct guest_ptr list,
		      struct credentials *own)
{
	if (!credentials_can(own, CAP_SETGID))
		return -EPERM;
	if (count > NGROUPS_MAX)
		return -EINVAL;

	const int err =
		count > 0 ? caller_read(caller, own->groups, list, count * sizeof(gid_t)) : 0;

	if (err < 0)
		return err;
	own->group_count = count;
	if (credentials_list_group(own, NO_ID))
		return -EINVAL;
	qsort(own->groups, own->group_count, sizeof(gid_t), compare_groups);
	return 0;
}

/* Returns whether that has changed who the task is. */
static bool take_ids_of_program(struct credentials *own, mode_t mode, struct owner owner)
{
	const uid_t before = own->user.effective;

	if (!own->no_new_privs && (mode & S_ISUID))
		own->user.effective = owner.uid;
	if (!own->no_new_privs && (mode & S_ISGID) && (mode & S_IXGRP))
		own->group.effective = owner.gid;
	return own->user.effective != before ||
	       (own->group.effective != own->group.file &&
		!credentials_list_group(own, own->group.effective));
}

/* No file has capabilities of its own. Returns the value of AT_SECURE. */
static int execute(struct credentials *own, mode_t mode, struct owner owner)
{
	const bool has_changed = take_ids_of_program(own, mode, owner);
	const bool root_counts = !(own->securebits & SECBIT_NOROOT);
	const bool is_effective = root_counts && own->user.effective == 0;
	uint64_t permitted = is_effective || (root_counts && own->user.real == 0)
				     ? own->bounding | own->inheritable
				     : 0;

	if (own->no_new_privs && (has_changed || (permitted & ~own->permitted))) {
		own->user.effective = own->user.real;
		own->group.effective = own->group.real;
		permitted &= own->permitted;
	}
	own->user.saved = own->user.file = own->user.effective;
	own->group.saved = own->group.file = own->group.effective;
	if (has_changed)
		own->ambient = 0;
	own->permitted = permitted | own->ambient;
	own->effective = is_effective ? own->permitted : own->ambient;
	own->securebits &= ~(uint32_t)SECBIT_KEEP_CAPS;
	return has_changed || own->user.effective != own->user.real ||
	       own->group.effective != own->group.real || (own->user.real != 0 && is_effective);
}

static int apply(const struct caller *caller, int64_t number, const uint64_t arguments[],
		 struct credentials *own)
{
	switch (number) {
	case SYS_setgroups:
		return set_groups(caller, arguments[0], (struct guest_ptr){arguments[1]}, own);
	case SYS_capset:
		return capabilities_take(
			caller, &(struct capset_args){{arguments[0]}, {arguments[1]}}, own);
	case SYS_prctl:
		return capabilities_control(own, arguments);
	case SYS_execve:
		return execute(own, (mode_t)arguments[0],
			       (struct owner){(uid_t)arguments[1], (gid_t)arguments[2]});
	default:
		return ids_set(own, number, arguments);
	}
}

int credentials_answer(const struct caller *caller, int64_t number, const uint64_t arguments[],
		       struct wire_writer *out)
{
	scoped_free struct credentials *own = malloc(sizeof(*own) + NGROUPS_MAX * sizeof(gid_t));

	if (!own)
		return -ENOMEM;
	memcpy(own, caller->credentials, credentials_size(caller->credentials));

	const int result = apply(caller, number, arguments, own);

	if (result < 0)
		return result;
	wire_put_u64(out, (uint64_t)result);
	wire_put_raw(out, own, credentials_size(own));
	return 0;
}
