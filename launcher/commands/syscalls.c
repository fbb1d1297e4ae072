/* `cordon syscalls`. */
#include <errno.h>
#include <stdio.h>

#include "arch/machine.h"
#include "base/scoped.h"
#include "cli/json.h"
#include "cli/say.h"
#include "cli/status.h"
#include "launcher/commands/commands.h"
#include "launcher/commands/syscall_facts.h"
#include "launcher/commands/syscall_page.h"
#include "syscalls/profile/text.h"

static json_t *rules_of(const struct syscall_row *row)
{
	json_t *rules = json_object();

	for (enum syscall_action action = SYSCALL_REFUSE; action <= SYSCALL_TRACE; action++) {
		scoped_list labels = {0};

		syscall_labels(row, action, &labels);
		if (labels.count == 0)
			continue;

		json_t *list = json_array();

		for (size_t i = 0; i < labels.count; i++)
			json_array_append_new(list, json_string(labels.items[i]));
		json_object_set_new(rules, syscall_action_name(action), list);
	}
	return rules;
}

static json_t *row_of(const struct syscall_row *table, int number)
{
	const struct syscall_row *row = &table[number];
	bool refuses = row->verdict.action == SYSCALL_REFUSE;

	return json_pack("{s:s, s:i, s:s, s:b, s:s, s:o, s:s, s:s?}", "name", row->name, "number",
			 number, "action", syscall_action_name(syscall_overall(row)), "continued",
			 syscall_is_continued(row), "reason", row->reason, "rules", rules_of(row),
			 "otherwise", syscall_action_name(row->verdict.action), "errno",
			 refuses ? syscall_error_name(row->verdict.error) : NULL);
}

static void print_json(const struct syscall_row *table)
{
	json_t *rows = json_array();

	for (int number = 0; number < SYSCALL_LIMIT; number++)
		if (table[number].name)
			json_array_append_new(rows, must_have(row_of(table, number)));
	json_print(rows);
}

static void print_table(const struct syscall_row *table, unsigned reaching)
{
	unsigned counts[SYSCALL_TRACE + 1] = {0};

	printf("%3s  %-24s %-8s %s\n", "NR", "NAME", "ACTION", "REASON");
	for (int number = 0; number < SYSCALL_LIMIT; number++) {
		const struct syscall_row *row = &table[number];

		if (!row->name)
			continue;

		enum syscall_action action = syscall_overall(row);
		scoped_free char *marked = text_format("%s%s%s", syscall_action_name(action),
						       row->rule_count ? "*" : "",
						       syscall_is_continued(row) ? "+" : "");

		counts[action]++;
		printf("%3d  %-24s %-8s %s\n", number, row->name, marked, row->reason);
	}
	printf("\n%u passed, %u served, %u refused; any other number gets ENOSYS.\n"
	       "%u can reach the kernel: those that are passed, and those with a +.\n"
	       "* depends on the arguments   + the kernel may run it after cordon's check\n",
	       counts[SYSCALL_PASS], counts[SYSCALL_SERVE], counts[SYSCALL_REFUSE], reaching);
}

static void print_names(const struct syscall_profile *profile)
{
	for (int number = 0; number < SYSCALL_LIMIT; number++)
		if (profile->has[number])
			puts(syscall_table[number].name);
}

struct syscalls_options {
	bool json;
	bool markdown;
	bool names;
	char *profile;
};

static const struct setting syscalls_settings[] = {
	{"syscalls", 0, SETTING_TEXT, offsetof(struct syscalls_options, profile), "strict|FILE",
	 "as in a run with that option"},
	{"names", 0, SETTING_FLAG, offsetof(struct syscalls_options, names), NULL,
	 "print only the calls that can reach the kernel"},
	{"json", 0, SETTING_FLAG, offsetof(struct syscalls_options, json), NULL, "print JSON"},
	{"markdown", 0, SETTING_FLAG, offsetof(struct syscalls_options, markdown), NULL,
	 "print a page with the arguments that each call may have"},
	{0},
};

static int print_as_asked(const struct syscalls_options *options, struct problem *problem)
{
	struct syscall_profile profile;
	struct profiled_table table = {0};

	if (options->json + options->markdown + options->names > 1)
		return problem_set(problem, -EINVAL, "%s and %s contradict each other; drop one",
				   options->json ? "--json" : "--markdown",
				   options->names ? "--names" : "--markdown");
	if (profile_read(options->profile, &profile, problem) < 0)
		return -EINVAL;
	profiled_table_fill(&profile, &table);
	if (options->json)
		print_json(table.rows);
	else if (options->markdown)
		syscall_page_print(table.rows);
	else if (options->names)
		print_names(&profile);
	else
		print_table(table.rows, profile_count(&profile));
	text_list_free(&table.reasons);
	return 0;
}

static int syscalls_main(char **argv)
{
	struct syscalls_options options = {0};
	struct problem problem = {0};
	int status = 0;

	if (command_parse(&syscalls_command, argv, &options, &status) &&
	    print_as_asked(&options, &problem) < 0) {
		say("%s", problem.text);
		status = STATUS_FAILED;
	}
	setting_free_all(syscalls_settings, &options);
	return status;
}

const struct command syscalls_command = {
	.name = "syscalls",
	.summary = "list what happens to each system call, and why",
	.main = syscalls_main,
	.usage = "[--syscalls strict|FILE] [--json | --markdown | --names]",
	.description =
		"Lists each " NATIVE_NAME " system call as passed to the kernel, served by the\n"
		"supervisor, or refused.",
	.settings = syscalls_settings,
};
