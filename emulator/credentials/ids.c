/* The set*id calls. The rules for users and for groups are the same. */
#include <errno.h>
#include <sys/syscall.h>

#include "base/scoped.h"
#include "emulator/credentials/rules.h"

/* `is_free` says that the caller has the capability to take any id. */
typedef int id_rule(struct id_set *ids, const uint32_t wanted[3], bool is_free);

static bool is_held(const struct id_set *ids, uint32_t id)
{
	return id == NO_ID || id == ids->real || id == ids->effective || id == ids->saved;
}

static void assign(uint32_t *id, uint32_t wanted)
{
	if (wanted != NO_ID)
		*id = wanted;
}

static int set_all(struct id_set *ids, const uint32_t wanted[3], bool is_free)
{
	if (wanted[0] == NO_ID)
		return -EINVAL;
	if (is_free)
		ids->real = ids->saved = wanted[0];
	else if (wanted[0] != ids->real && wanted[0] != ids->saved)
		return -EPERM;
	ids->effective = ids->file = wanted[0];
	return 0;
}

static int set_two(struct id_set *ids, const uint32_t wanted[3], bool is_free)
{
	const bool may_be_real =
		wanted[0] == NO_ID || wanted[0] == ids->real || wanted[0] == ids->effective;
	const bool saves = wanted[0] != NO_ID || (wanted[1] != NO_ID && wanted[1] != ids->real);

	if (!is_free && (!may_be_real || !is_held(ids, wanted[1])))
		return -EPERM;
	assign(&ids->real, wanted[0]);
	assign(&ids->effective, wanted[1]);
	if (saves)
		ids->saved = ids->effective;
	ids->file = ids->effective;
	return 0;
}

static int set_three(struct id_set *ids, const uint32_t wanted[3], bool is_free)
{
	/* A call that asks for nothing new leaves the id for files alone too. */
	if ((wanted[0] == NO_ID || wanted[0] == ids->real) &&
	    (wanted[1] == NO_ID || (wanted[1] == ids->effective && wanted[1] == ids->file)) &&
	    (wanted[2] == NO_ID || wanted[2] == ids->saved))
		return 0;
	if (!is_free &&
	    !(is_held(ids, wanted[0]) && is_held(ids, wanted[1]) && is_held(ids, wanted[2])))
		return -EPERM;
	assign(&ids->real, wanted[0]);
	assign(&ids->effective, wanted[1]);
	assign(&ids->saved, wanted[2]);
	ids->file = ids->effective;
	return 0;
}

static int set_for_files(struct id_set *ids, const uint32_t wanted[3], bool is_free)
{
	if (is_free || is_held(ids, wanted[0]))
		assign(&ids->file, wanted[0]);
	return 0;
}

static const struct {
	int64_t for_users;
	int64_t for_groups;
	id_rule *rule;
} calls[] = {
	{SYS_setuid, SYS_setgid, set_all},
	{SYS_setreuid, SYS_setregid, set_two},
	{SYS_setresuid, SYS_setresgid, set_three},
	{SYS_setfsuid, SYS_setfsgid, set_for_files},
};

int ids_set(struct credentials *own, int64_t number, const uint64_t arguments[])
{
	const uint32_t wanted[] = {(uint32_t)arguments[0], (uint32_t)arguments[1],
				   (uint32_t)arguments[2]};
	const struct id_set before = own->user;

	for (size_t i = 0; i < ARRAY_LENGTH(calls); i++) {
		if (number == calls[i].for_groups)
			return calls[i].rule(&own->group, wanted, credentials_can(own, CAP_SETGID));
		if (number != calls[i].for_users)
			continue;

		const int err = calls[i].rule(&own->user, wanted, credentials_can(own, CAP_SETUID));

		if (number == SYS_setfsuid)
			capabilities_follow_file_user(own, before.file);
		else
			capabilities_follow_user(own, before);
		return err;
	}
	return -ENOSYS;
}
