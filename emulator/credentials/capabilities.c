#include <errno.h>
#include <linux/securebits.h>
#include <sys/prctl.h>

#include "emulator/credentials/rules.h"

/* Those that come and go with the user id for files. */
#define FOR_FILES                                                                                 \
	(CAPABILITY(CAP_CHOWN) | CAPABILITY(CAP_DAC_OVERRIDE) | CAPABILITY(CAP_DAC_READ_SEARCH) | \
	 CAPABILITY(CAP_FOWNER) | CAPABILITY(CAP_FSETID) | CAPABILITY(CAP_LINUX_IMMUTABLE) |      \
	 CAPABILITY(CAP_MKNOD) | CAPABILITY(CAP_MAC_OVERRIDE))

/* Each of the four secure bits has its lock in the next bit. */
enum {
	SECURE_BITS = 0x55,
	SECURE_LOCKS = SECURE_BITS << 1,
};

static bool has_root(struct id_set ids)
{
	return ids.real == 0 || ids.effective == 0 || ids.saved == 0;
}

void capabilities_follow_user(struct credentials *own, struct id_set before)
{
	if (own->securebits & SECBIT_NO_SETUID_FIXUP)
		return;
	if (has_root(before) && !has_root(own->user)) {
		if (!(own->securebits & SECBIT_KEEP_CAPS))
			own->permitted = own->effective = 0;
		own->ambient = 0;
	}
	if ((before.effective == 0) != (own->user.effective == 0))
		own->effective = before.effective == 0 ? 0 : own->permitted;
}

void capabilities_follow_file_user(struct credentials *own, uint32_t before)
{
	if ((own->securebits & SECBIT_NO_SETUID_FIXUP) || (before == 0) == (own->user.file == 0))
		return;
	if (before == 0)
		own->effective &= ~FOR_FILES;
	else
		own->effective |= own->permitted & FOR_FILES;
}

int capabilities_set(struct credentials *own, uint64_t effective, uint64_t permitted,
		     uint64_t inheritable)
{
	const uint64_t may_add =
		own->bounding &
		(credentials_can(own, CAP_SETPCAP) ? ALL_CAPABILITIES : own->permitted);

	effective &= ALL_CAPABILITIES;
	permitted &= ALL_CAPABILITIES;
	inheritable &= ALL_CAPABILITIES;
	if ((inheritable & ~(own->inheritable | may_add)) || (permitted & ~own->permitted) ||
	    (effective & ~permitted))
		return -EPERM;
	own->effective = effective;
	own->permitted = permitted;
	own->inheritable = inheritable;
	own->ambient &= permitted & inheritable;
	return 0;
}

/* 0 if there is no such capability. */
static uint64_t bit_of(uint64_t number)
{
	return number < 64 ? CAPABILITY(number) & ALL_CAPABILITIES : 0;
}

static int control_ambient(struct credentials *own, uint64_t command, uint64_t number)
{
	const uint64_t bit = bit_of(number);

	if (command == PR_CAP_AMBIENT_CLEAR_ALL && number == 0)
		own->ambient = 0;
	else if (command == PR_CAP_AMBIENT_IS_SET && bit)
		return (own->ambient & bit) != 0;
	else if (command == PR_CAP_AMBIENT_LOWER && bit)
		own->ambient &= ~bit;
	else if (command != PR_CAP_AMBIENT_RAISE || !bit)
		return -EINVAL;
	else if (!(own->permitted & own->inheritable & bit) ||
		 (own->securebits & SECBIT_NO_CAP_AMBIENT_RAISE))
		return -EPERM;
	else
		own->ambient |= bit;
	return 0;
}

static int set_securebits(struct credentials *own, uint64_t wanted)
{
	const uint64_t locks = own->securebits & SECURE_LOCKS;

	if (((locks | locks >> 1) & (own->securebits ^ wanted)) ||
	    (wanted & ~(uint64_t)(SECURE_BITS | SECURE_LOCKS)))
		return -EPERM;
	own->securebits = (uint32_t)wanted;
	return 0;
}

static int set_keep_capabilities(struct credentials *own, uint64_t keeps)
{
	if (keeps > 1)
		return -EINVAL;
	if (own->securebits & SECBIT_KEEP_CAPS_LOCKED)
		return -EPERM;
	own->securebits &= ~(uint32_t)SECBIT_KEEP_CAPS;
	own->securebits |= keeps ? SECBIT_KEEP_CAPS : 0;
	return 0;
}

static int drop_bound(struct credentials *own, uint64_t number)
{
	own->bounding &= ~bit_of(number);
	return bit_of(number) ? 0 : -EINVAL;
}

int capabilities_control(struct credentials *own, const uint64_t arguments[])
{
	const bool is_privileged = credentials_can(own, CAP_SETPCAP);
	const bool has_more = arguments[3] || arguments[4];

	switch (arguments[0]) {
	case PR_CAPBSET_DROP:
		return is_privileged ? drop_bound(own, arguments[1]) : -EPERM;
	case PR_CAP_AMBIENT:
		return has_more ? -EINVAL : control_ambient(own, arguments[1], arguments[2]);
	case PR_GET_KEEPCAPS:
		return (own->securebits & SECBIT_KEEP_CAPS) != 0;
	case PR_SET_KEEPCAPS:
		return set_keep_capabilities(own, arguments[1]);
	case PR_GET_SECUREBITS:
		return (int)own->securebits;
	case PR_SET_SECUREBITS:
		return is_privileged ? set_securebits(own, arguments[1]) : -EPERM;
	case PR_GET_NO_NEW_PRIVS:
		return arguments[1] || arguments[2] || has_more ? -EINVAL : own->no_new_privs != 0;
	case PR_SET_NO_NEW_PRIVS:
		own->no_new_privs = true;
		return arguments[1] != 1 || arguments[2] || has_more ? -EINVAL : 0;
	default:
		return -EINVAL;
	}
}
