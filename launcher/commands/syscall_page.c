#include "launcher/commands/syscall_page.h"

#include <stdio.h>

#include "arch/machine.h"
#include "base/scoped.h"
#include "launcher/commands/syscall_facts.h"

/* Each call is in one section: that of the most that any arguments get. */
enum section {
	SECTION_PASSED,
	SECTION_CONTINUED,
	SECTION_SERVED,
	SECTION_REFUSED,
	SECTION_COUNT,
};

static const struct {
	const char *title;
	const char *meaning;
} sections[] = {
	{"Passed", "The kernel runs the call unseen, if its arguments are among those listed."},
	{"Checked, then continued",
	 "cordon checks the call, and may then let the kernel run it in the guest."},
	{"Served", "The supervisor answers, and the kernel never runs the guest's call."},
	{"Refused", "The call fails with an error, and the kernel never runs it."},
};

static const char *const verbs[] = {
	[SYSCALL_REFUSE] = "refused",	[SYSCALL_PASS] = "passed",  [SYSCALL_SERVE] = "served",
	[SYSCALL_CONTINUE] = "checked", [SYSCALL_TRACE] = "traced",
};

static bool is_in(const struct syscall_row *row, enum section section)
{
	if (!row->name)
		return false;
	if (syscall_overall(row) == SYSCALL_PASS)
		return section == SECTION_PASSED;
	if (syscall_overall(row) == SYSCALL_REFUSE)
		return section == SECTION_REFUSED;
	return section == (syscall_is_continued(row) ? SECTION_CONTINUED : SECTION_SERVED);
}

static void print_in_cell(const char *text)
{
	for (; *text; text++) {
		if (*text == '|' || *text == '*' || *text == '<')
			putchar('\\');
		putchar(*text);
	}
}

static void print_labels(const struct syscall_row *row, enum syscall_action action)
{
	scoped_list labels = {0};

	syscall_labels(row, action, &labels);
	if (labels.count > 0)
		printf("**%s:** ", verbs[action]);
	for (size_t i = 0; i < labels.count; i++) {
		print_in_cell(labels.items[i]);
		printf(i + 1 < labels.count ? ", " : "; ");
	}
}

static void print_arguments(const struct syscall_row *row)
{
	static const enum syscall_action order[] = {SYSCALL_PASS, SYSCALL_CONTINUE, SYSCALL_TRACE,
						    SYSCALL_SERVE, SYSCALL_REFUSE};

	if (row->rule_count == 0) {
		printf("any");
		return;
	}
	for (size_t i = 0; i < ARRAY_LENGTH(order); i++)
		print_labels(row, order[i]);
	printf("otherwise %s", verbs[row->verdict.action]);
	if (row->verdict.action == SYSCALL_REFUSE)
		printf(" with `%s`", syscall_error_name(row->verdict.error));
}

static void print_rows(const struct syscall_row *table, enum section section)
{
	printf("| Call | Arguments | Reason |\n|---|---|---|\n");
	for (const struct syscall_row *row = table; row < table + SYSCALL_LIMIT; row++) {
		if (!is_in(row, section))
			continue;
		printf("| `%s` | ", row->name);
		print_arguments(row);
		printf(" | ");
		print_in_cell(row->reason);
		printf(" |\n");
	}
}

static void print_refused_group(const struct syscall_row *table, size_t first,
				bool printed[SYSCALL_LIMIT])
{
	const struct syscall_row *leader = &table[first];

	for (size_t number = first; number < SYSCALL_LIMIT; number++) {
		const struct syscall_row *row = &table[number];

		if (!is_in(row, SECTION_REFUSED) || row->verdict.error != leader->verdict.error ||
		    !text_equal(row->reason, leader->reason))
			continue;
		printf("%s`%s`", number == first ? "| " : ", ", row->name);
		printed[number] = true;
	}
	printf(" | `%s` | ", syscall_error_name(leader->verdict.error));
	print_in_cell(leader->reason);
	printf(" |\n");
}

static void print_refused(const struct syscall_row *table)
{
	bool printed[SYSCALL_LIMIT] = {false};

	printf("| Calls | Error | Reason |\n|---|---|---|\n");
	for (size_t number = 0; number < SYSCALL_LIMIT; number++)
		if (is_in(&table[number], SECTION_REFUSED) && !printed[number])
			print_refused_group(table, number, printed);
}

static void print_counts(const struct syscall_row *table)
{
	printf("| Verdict | Calls | Meaning |\n|---|--:|---|\n");
	for (enum section section = 0; section < SECTION_COUNT; section++) {
		unsigned count = 0;

		for (size_t number = 0; number < SYSCALL_LIMIT; number++)
			count += is_in(&table[number], section);
		printf("| %s | %u | %s |\n", sections[section].title, count,
		       sections[section].meaning);
	}
}

/* Everything that is continued must be found in one place, even if it is counted as passed. */
static void print_also_continued(const struct syscall_row *table)
{
	unsigned count = 0;

	for (const struct syscall_row *row = table; row < table + SYSCALL_LIMIT; row++)
		if (is_in(row, SECTION_PASSED) && syscall_is_continued(row))
			printf("%s`%s`",
			       count++ ? ", "
				       : "\nSo are, with some arguments, these passed calls: ",
			       row->name);
	if (count > 0)
		printf(".\n");
}

void syscall_page_print(const struct syscall_row *table)
{
	printf("# Syscalls\n\n"
	       "`cordon syscalls --markdown` prints this page from the table that the filter is "
	       "made of.\nA call counts under the most that any of its arguments get. Numbers "
	       "that are not listed get\n`ENOSYS`, and " FOREIGN_CALLS " calls are refused. "
	       "`--syscalls` lets fewer calls reach the kernel;\nsee [profiles](profiles.md).\n\n");
	print_counts(table);
	for (enum section section = 0; section < SECTION_COUNT; section++) {
		printf("\n## %s\n\n", sections[section].title);
		if (section == SECTION_REFUSED)
			print_refused(table);
		else
			print_rows(table, section);
		if (section == SECTION_CONTINUED)
			print_also_continued(table);
	}
}
