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

static char *reason_for(int number, enum narrowed_fate fate)
{
	const char *other = profile_substitute_for(number);

	if (fate == NARROWED_SERVED)
		return text_copy("Not in the profile. The supervisor answers it.");
	if (fate == NARROWED_IN_LOADER)
		return text_format(
			"Not in the profile. The loader makes it up from %s, inside the guest.",
			other);
	if (fate == NARROWED_REWRITTEN)
		return text_format("Not in the profile. The tracer turns it into %s.", other);
	if (fate == NARROWED_QUIETLY)
		return text_copy(
			"Not in the profile. Callers fall back on another call, or do without.");
	return text_copy("Not in the profile. If the run fails, cordon says that it was refused.");
}

void profiled_table_fill(const struct syscall_profile *profile, struct profiled_table *out)
{
	const struct narrowing narrowing = profile_narrowing(profile);

	memcpy(out->rows, syscall_table, sizeof(out->rows));
	for (int number = 0; number < SYSCALL_LIMIT; number++) {
		const struct narrowed_call call = narrowing.calls[number];
		struct syscall_row *row = &out->rows[number];

		if (call.fate == NOT_NARROWED)
			continue;
		text_list_add(&out->reasons, reason_for(number, call.fate));
		row->reason = out->reasons.items[out->reasons.count - 1];
		row->rule_count = 0;
		row->verdict = call.fate == NARROWED_REFUSED || call.fate == NARROWED_QUIETLY
				       ? (struct syscall_verdict){SYSCALL_REFUSE, call.error, false}
				       : (struct syscall_verdict){.action = SYSCALL_SERVE};
	}
}
