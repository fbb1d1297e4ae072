/* Profiles as people write them: names of calls and of profiles, in a file or in one word. */
#pragma once

#include "base/problem.h"
#include "syscalls/profile/profile.h"

/* Reads the value of --syscalls, which may be NULL, and the file that it may name. */
int profile_read(const char *value, struct syscall_profile *out, struct problem *problem);

/* Reads `size` bytes. `file` is for messages, and is NULL for a list on the command line. */
int profile_parse(const char *text, size_t size, const char *file, struct syscall_profile *out,
		  struct problem *problem);

/* The shortest value of --syscalls that gives this profile without a file. The caller frees it. */
char *profile_format(const struct syscall_profile *profile);

/* Returns -1 if the table has no such call. */
int syscall_number_of(const char *name);
