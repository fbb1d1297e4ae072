#include "syscalls/profile/profile.h"

#include <errno.h>

#include "arch/syscalls.h"

const char *const profile_names[] = {"minimal", "strict", "default"};

static const struct {
	bool is_needed;
	bool is_strict;
	bool is_for_stub;
	struct narrowed_call left_out; /* zeroed: refused with ENOSYS */
	bool has_substitute;
	int substitute;
} calls[SYSCALL_LIMIT] = {
#define USING(other) .has_substitute = true, .substitute = SYS_##other
#define NEEDED(call) [SYS_##call] = {.is_needed = true, .is_strict = true},
#define STRICT(call) [SYS_##call] = {.is_strict = true},
#define FOR_STUB(call, fate) \
	[SYS_##call] = {.is_strict = true, .is_for_stub = true, .left_out = {fate, ENOSYS}},
#define SERVED(call) [SYS_##call] = {.left_out = {NARROWED_SERVED, 0}},
#define IN_LOADER(call, other) [SYS_##call] = {.left_out = {NARROWED_IN_LOADER, 0}, USING(other)},
#define REWRITTEN(call, other) [SYS_##call] = {.left_out = {NARROWED_REWRITTEN, 0}, USING(other)},
#define QUIET(call, other) [SYS_##call] = {.left_out = {NARROWED_QUIETLY, ENOSYS}, USING(other)},
#define OPTIONAL(call) [SYS_##call] = {.left_out = {NARROWED_QUIETLY, ENOSYS}},
#define REFUSED(call, error) [SYS_##call] = {.left_out = {NARROWED_REFUSED, error}},
#include "syscalls/profile/calls.def"
};

static struct narrowed_call left_out(int number)
{
	return calls[number].left_out.fate ? calls[number].left_out
					   : (struct narrowed_call){NARROWED_REFUSED, ENOSYS};
}

struct syscall_profile profile_named(enum profile_name name)
{
	struct syscall_profile profile;

	for (int number = 0; number < SYSCALL_LIMIT; number++)
		profile.has[number] = syscall_reaches_kernel(&syscall_table[number]) &&
				      (name == PROFILE_DEFAULT || calls[number].is_needed ||
				       (name == PROFILE_STRICT && calls[number].is_strict));
	return profile;
}

unsigned profile_count(const struct syscall_profile *profile)
{
	unsigned count = 0;

	for (int number = 0; number < SYSCALL_LIMIT; number++)
		count += profile->has[number];
	return count;
}

struct narrowing profile_narrowing(const struct syscall_profile *profile)
{
	struct narrowing narrowing = {0};

	for (int number = 0; number < SYSCALL_LIMIT; number++)
		if (!profile->has[number] && syscall_reaches_kernel(&syscall_table[number]))
			narrowing.calls[number] = left_out(number);
	return narrowing;
}

bool profile_suits_stub(const struct syscall_profile *profile)
{
	for (int number = 0; number < SYSCALL_LIMIT; number++)
		if (calls[number].is_for_stub && !profile->has[number])
			return false;
	return true;
}

const char *profile_substitute_for(int number)
{
	return calls[number].has_substitute ? syscall_table[calls[number].substitute].name : NULL;
}

/* The call that has to reach the kernel if a program makes this one, or -1 if none has to. */
static int call_behind(const struct syscall_profile *profile, int number)
{
	const int other = calls[number].has_substitute ? calls[number].substitute : number;

	if (left_out(other).fate != NARROWED_REFUSED ||
	    !syscall_reaches_kernel(&syscall_table[other]))
		return -1;
	return profile->has[other] ? other : number;
}

struct syscall_profile profile_narrowest(const struct syscall_profile *profile,
					 const bool made[SYSCALL_LIMIT])
{
	struct syscall_profile least = profile_named(PROFILE_MINIMAL);

	for (int number = 0; number < SYSCALL_LIMIT; number++) {
		const int kept = calls[number].is_for_stub ? number
				 : made[number]		   ? call_behind(profile, number)
							   : -1;

		if (kept >= 0)
			least.has[kept] = profile->has[kept];
	}
	return least;
}
