#include "syscalls/table/table.h"

#include <errno.h>

#include "base/scoped.h"
#include "syscalls/table/arguments.h"
#include "syscalls/table/rules.h"

#define DESCRIBE(type, label, ...) {.name = #label, __VA_ARGS__},
#define ROW(call, list, why)                                                            \
	.name = #call,                                                                  \
	.arguments = (const struct syscall_argument[6]){EACH_ARGUMENT(DESCRIBE, list)}, \
	.reason = why
#define WITH_RULES(call) .rules = call##_rules, .rule_count = ARRAY_LENGTH(call##_rules)

#define PASS(call, list, why) [SYS_##call] = {ROW(call, list, why), .verdict = PASSED},
#define PASS_OR_SERVE PASS
#define SERVE(call, list, why) [SYS_##call] = {ROW(call, list, why), .verdict = SERVED},
#define FORWARD(call, list, why) SERVE(call, list, why)
#define CONTINUE(call, list, why) [SYS_##call] = {ROW(call, list, why), .verdict = CONTINUED},
#define TRACE(call, list, why) [SYS_##call] = {ROW(call, list, why), .verdict = TRACED},
#define REFUSE(call, error, why) [SYS_##call] = {ROW(call, (), why), .verdict = REFUSED(error)},
#define PASS_IF(call, error, list, why) \
	[SYS_##call] = {ROW(call, list, why), .verdict = REFUSED(error), WITH_RULES(call)},
#define MIXED(call, otherwise, list, why) \
	[SYS_##call] = {ROW(call, list, why), .verdict = otherwise, WITH_RULES(call)},

const struct syscall_row syscall_table[SYSCALL_LIMIT] = {
#include "syscalls/table/table.def"
};

static bool holds(const struct syscall_rule *rule, const uint64_t arguments[6])
{
	for (size_t i = 0; i < ARRAY_LENGTH(rule->tests); i++) {
		const struct syscall_test *test = &rule->tests[i];

		if ((arguments[test->argument] & test->mask) != test->value)
			return false;
	}
	return true;
}

const struct syscall_rule *syscall_rule_for(long number, const uint64_t arguments[6])
{
	const struct syscall_row *row = &syscall_table[number];

	for (size_t i = 0; i < row->rule_count; i++) {
		if (holds(&row->rules[i], arguments))
			return &row->rules[i];
	}
	return NULL;
}

struct syscall_verdict syscall_verdict_for(long number, const uint64_t arguments[6])
{
	if (number < 0 || number >= SYSCALL_LIMIT || !syscall_table[number].name)
		return (struct syscall_verdict)REFUSED(ENOSYS);

	const struct syscall_rule *rule = syscall_rule_for(number, arguments);

	return rule ? rule->verdict : syscall_table[number].verdict;
}
