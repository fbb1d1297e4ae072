/* The part of confine.h that makes Landlock's rulesets, which the supervisor does not link. */
#include <linux/landlock.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/confine.h"

enum {
	NET_BIND_TCP = 1,
	NET_CONNECT_TCP = 2,
	SCOPE_ABSTRACT_SOCKETS_AND_SIGNALS = 3,
};

struct ruleset_attributes {
	uint64_t files;
	uint64_t network;
	uint64_t scopes;
};

int confine_landlock_abi(void)
{
	long abi = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);

	return abi > 0 ? (int)abi : 0;
}

/* An older kernel takes the fields that it lacks if they are 0. */
int confine_create_ruleset(int abi, bool may_dial, struct ruleset *out)
{
	const struct ruleset_attributes attributes = {
		.files = FS_OF_ABI_1 | (abi >= 2 ? FS_REFER : 0) | (abi >= 3 ? FS_TRUNCATE : 0) |
			 (abi >= 5 ? FS_IOCTL_DEV : 0),
		.network = abi >= 4 ? NET_BIND_TCP | (may_dial ? 0 : NET_CONNECT_TCP) : 0,
		.scopes = abi >= 6 ? SCOPE_ABSTRACT_SOCKETS_AND_SIGNALS : 0,
	};

	out->handled = attributes.files;
	return host_fd_adopt(
		syscall(SYS_landlock_create_ruleset, &attributes, sizeof(attributes), 0), &out->fd);
}

int confine_allow(const struct ruleset *ruleset, struct host_fd place, uint64_t access)
{
	struct landlock_path_beneath_attr rule = {access & ruleset->handled, place.raw};
	struct stat status;

	if (fstat(place.raw, &status) < 0)
		return last_error();
	if (!S_ISDIR(status.st_mode))
		rule.allowed_access &= ~(uint64_t)LANDLOCK_ACCESS_FS_READ_DIR;
	return (int)checked(syscall(SYS_landlock_add_rule, ruleset->fd.raw,
				    LANDLOCK_RULE_PATH_BENEATH, &rule, 0));
}

int confine_to_no_paths(int abi, bool may_dial)
{
	struct ruleset ruleset = {HOST_FD_NONE, 0};

	return confine_enforce(&ruleset, confine_create_ruleset(abi, may_dial, &ruleset));
}

int confine_helper(void)
{
	const int abi = confine_landlock_abi();

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || confine_keep_capabilities(0) < 0 ||
	    chdir("/") < 0)
		return last_error();
	return abi > 0 ? confine_to_no_paths(abi, false) : 0;
}
