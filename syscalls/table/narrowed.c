#include "syscalls/table/table.h"

struct syscall_verdict syscall_verdict_under(const struct narrowing *narrowing, long number,
					     const uint64_t arguments[6])
{
	const struct syscall_verdict verdict = syscall_verdict_for(number, arguments);
	const struct narrowed_call call = narrowing_find(narrowing, number);

	if (call.fate == NARROWED_REFUSED || call.fate == NARROWED_QUIETLY)
		return (struct syscall_verdict){SYSCALL_REFUSE, call.error,
						call.fate == NARROWED_REFUSED};
	if (call.fate == NARROWED_SERVED || call.fate == NARROWED_IN_LOADER)
		return (struct syscall_verdict){.action = SYSCALL_SERVE};
	return verdict;
}
