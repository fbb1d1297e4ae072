/* Which of the table's calls a sandbox lets reach the kernel. Only the launcher links this. */
#pragma once

#include "syscalls/table/table.h"

/* It has no call that the table keeps from the kernel anyway. */
struct syscall_profile {
	bool has[SYSCALL_LIMIT];
};

/* Each of these has all the calls of the one before. */
enum profile_name {
	PROFILE_MINIMAL,
	PROFILE_STRICT,
	PROFILE_DEFAULT,
	PROFILE_NAME_COUNT,
};

extern const char *const profile_names[PROFILE_NAME_COUNT];

struct syscall_profile profile_named(enum profile_name name);
unsigned profile_count(const struct syscall_profile *profile);

/* What the sandbox does with the calls that the profile leaves out. */
struct narrowing profile_narrowing(const struct syscall_profile *profile);
bool profile_suits_stub(const struct syscall_profile *profile);

/* The call that stands in for one that a profile leaves out, or NULL. */
const char *profile_substitute_for(int number);

/* The least part of `profile` with which a program can make the calls in `made`. */
struct syscall_profile profile_narrowest(const struct syscall_profile *profile,
					 const bool made[SYSCALL_LIMIT]);
