/* A row of the syscall table, summed up for people. */
#pragma once

#include "base/text.h"
#include "syscalls/profile/profile.h"
#include "syscalls/table/table.h"

/* The most that any arguments get: SYSCALL_PASS, else SYSCALL_SERVE, else SYSCALL_REFUSE. */
enum syscall_action syscall_overall(const struct syscall_row *row);

/* Whether the kernel may run the guest's own call after cordon has checked it. */
bool syscall_is_continued(const struct syscall_row *row);

/* "pass", "serve", "continue", "trace" or "refuse". */
const char *syscall_action_name(enum syscall_action action);

/* "ENOSYS", for instance. */
const char *syscall_error_name(int error);

/* Adds the labels of the rules that give `action`, each once. */
void syscall_labels(const struct syscall_row *row, enum syscall_action action,
		    struct text_list *labels);

/* The table as a profile leaves it. */
struct profiled_table {
	struct syscall_row rows[SYSCALL_LIMIT];
	struct text_list reasons; /* which rows point to */
};

void profiled_table_fill(const struct syscall_profile *profile, struct profiled_table *out);
