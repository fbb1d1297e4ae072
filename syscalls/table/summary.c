/* Questions about a whole row of the table, which the supervisor never asks. */
#include "syscalls/table/table.h"

bool syscall_may(const struct syscall_row *row, enum syscall_action action)
{
	for (size_t i = 0; i < row->rule_count; i++) {
		if (row->rules[i].verdict.action == action)
			return true;
	}
	return row->verdict.action == action;
}

bool syscall_reaches_kernel(const struct syscall_row *row)
{
	return syscall_may(row, SYSCALL_PASS) || syscall_may(row, SYSCALL_CONTINUE) ||
	       syscall_may(row, SYSCALL_TRACE);
}
