/* The syscall table as data. Its rows are in table.def. */
#pragma once

#include "protocol/narrowing.h"
#include "protocol/syscall.h"

/* Indexed by syscall number. */
extern const struct syscall_row syscall_table[SYSCALL_LIMIT];

/* The rule that holds for a call that the table has, or NULL. */
const struct syscall_rule *syscall_rule_for(long number, const uint64_t arguments[6]);

/* What the filter does with this call. */
struct syscall_verdict syscall_verdict_for(long number, const uint64_t arguments[6]);

/* The same, in a sandbox that narrows the table. */
struct syscall_verdict syscall_verdict_under(const struct narrowing *narrowing, long number,
					     const uint64_t arguments[6]);

/* Whether any arguments at all get `action`. */
bool syscall_may(const struct syscall_row *row, enum syscall_action action);

/* Whether any arguments at all let the kernel run it, at once or after a check. */
bool syscall_reaches_kernel(const struct syscall_row *row);

/* Whether it is one of legacy.def, which this processor may lack. */
bool syscall_name_is_legacy(const char *name);
