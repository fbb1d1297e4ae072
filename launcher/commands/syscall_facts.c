#include "launcher/commands/syscall_facts.h"

#include <string.h>

bool syscall_is_continued(const struct syscall_row *row)
{
	return syscall_may(row, SYSCALL_CONTINUE) || syscall_may(row, SYSCALL_TRACE);
}

enum syscall_action syscall_overall(const struct syscall_row *row)
{
	if (syscall_may(row, SYSCALL_PASS))
		return SYSCALL_PASS;
	if (syscall_may(row, SYSCALL_SERVE) || syscall_is_continued(row))
		return SYSCALL_SERVE;
	return SYSCALL_REFUSE;
}

const char *syscall_action_name(enum syscall_action action)
{
	static const char *const names[] = {
		[SYSCALL_REFUSE] = "refuse", [SYSCALL_PASS] = "pass",
		[SYSCALL_SERVE] = "serve",   [SYSCALL_CONTINUE] = "continue",
		[SYSCALL_TRACE] = "trace",
	};

	return names[action];
}

const char *syscall_error_name(int error)
{
	const char *name = strerrorname_np(error);

	return name ? name : "an unknown errno";
}

void syscall_labels(const struct syscall_row *row, enum syscall_action action,
		    struct text_list *labels)
{
	for (size_t i = 0; i < row->rule_count; i++) {
		const struct syscall_rule *rule = &row->rules[i];

		if (rule->verdict.action == action && !text_list_has(labels, rule->label))
			text_list_add(labels, text_copy(rule->label));
	}
}
