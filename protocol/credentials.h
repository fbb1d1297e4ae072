/* A task's user, groups and capabilities, as guests see them. The kernel knows nothing of these. */
#pragma once

#include <limits.h>
#include <linux/capability.h>
#include <sys/types.h>

#include "base/wire.h"

#define CAPABILITY(number) (UINT64_C(1) << (number))
#define ALL_CAPABILITIES (CAPABILITY(CAP_CHECKPOINT_RESTORE + 1) - 1)
/* To chown(2) and the set*id calls, this means "as it is". */
#define NO_ID UINT32_MAX

struct owner {
	uid_t uid;
	gid_t gid;
};

struct id_set {
	uint32_t real;
	uint32_t effective;
	uint32_t saved;
	uint32_t file; /* that of setfsuid(2) */
};

/* It has no padding, so its bytes can be hashed and compared. */
struct credentials {
	struct id_set user;
	struct id_set group;
	uint64_t effective;
	uint64_t permitted;
	uint64_t inheritable;
	uint64_t ambient;
	uint64_t bounding;
	uint32_t securebits;
	uint32_t no_new_privs;
	uint64_t group_count;
	gid_t groups[];
};

static inline size_t credentials_size(const struct credentials *credentials)
{
	return sizeof(*credentials) + credentials->group_count * sizeof(gid_t);
}

static inline bool credentials_can(const struct credentials *credentials, int capability)
{
	return credentials->effective & CAPABILITY(capability);
}

/* What capget(2) and capset(2) pass after a header of this version, or 0 if there is no such. */
static inline size_t capability_data_size(uint32_t version)
{
	if (version == _LINUX_CAPABILITY_VERSION_2 || version == _LINUX_CAPABILITY_VERSION_3)
		return 2 * sizeof(struct __user_cap_data_struct);
	return version == _LINUX_CAPABILITY_VERSION_1 ? sizeof(struct __user_cap_data_struct) : 0;
}

static inline struct owner credentials_owner(const struct credentials *credentials)
{
	return (struct owner){credentials->user.effective, credentials->group.effective};
}

/* Those that every command starts with: root's, or else this process's. The caller frees them. */
struct credentials *credentials_make_first(bool fakes_root);
/* The reader's position must be aligned for them. Returns NULL if they are malformed. */
const struct credentials *credentials_get(struct wire_reader *in);
/* Whether it is one of the supplementary groups. */
bool credentials_list_group(const struct credentials *credentials, gid_t group);
