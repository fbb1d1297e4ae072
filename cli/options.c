#include "cli/options.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/scoped.h"
#include "cli/suggest.h"

struct parser {
	const char *command;
	char **next;
	const struct setting *table;
	void *model;
	struct problem *problem;
	bool help;
};

/* `attached` is a value in the same word as the option, or NULL. */
static int apply(struct parser *parser, const struct setting *setting, const char *attached)
{
	const char *value = attached;

	if (!setting_takes_value(setting) && attached)
		return problem_set(parser->problem, -EINVAL, "--%s takes no value; drop '=%s'",
				   setting->name, attached);
	if (setting_takes_value(setting) && !attached) {
		if (!*parser->next || text_equal(*parser->next, "--"))
			return problem_set(parser->problem, -EINVAL,
					   "--%s needs a value; write --%s %s", setting->name,
					   setting->name, setting->value_name);
		value = *parser->next++;
	}
	return setting_apply(setting, parser->model, value, parser->problem);
}

/* The word after an unknown option is its value, if a later `--` shows that options go on. */
static void skip_possible_value(struct parser *parser)
{
	if (!*parser->next || **parser->next == '-')
		return;
	for (char **later = parser->next; *later; later++) {
		if (text_equal(*later, "--")) {
			parser->next++;
			return;
		}
	}
}

static int refuse_unknown(struct parser *parser, const char *dashes, const char *name)
{
	struct suggestion suggestion = {.typed = name};

	skip_possible_value(parser);
	if (strlen(name) > 1) {
		suggestion_offer(&suggestion, "help");
		for (const struct setting *setting = parser->table; setting->name; setting++)
			suggestion_offer(&suggestion, setting->name);
	}
	if (suggestion.best)
		return problem_set(parser->problem, -EINVAL,
				   "unknown option '%s%s'; did you mean --%s?", dashes, name,
				   suggestion.best);
	return problem_set(parser->problem, -EINVAL,
			   "unknown option '%s%s'; see 'cordon %s --help'", dashes, name,
			   parser->command);
}

static int parse_long(struct parser *parser, const char *word)
{
	scoped_free char *name = text_copy(word);
	char *value = name;

	strsep(&value, "=");
	if (text_equal(name, "help")) {
		parser->help = true;
		return 0;
	}

	const struct setting *setting = setting_find(parser->table, name);

	return setting ? apply(parser, setting, value) : refuse_unknown(parser, "--", name);
}

static int parse_letters(struct parser *parser, const char *word)
{
	/* "-env" is a slip for --env, and not -e with the value "nv". */
	if (setting_find(parser->table, word))
		return refuse_unknown(parser, "-", word);
	for (const char *letter = word; *letter; letter++) {
		const struct setting *setting = parser->table;

		while (setting->name && setting->letter != *letter)
			setting++;
		if (*letter == 'h')
			parser->help = true;
		else if (!setting->name)
			return refuse_unknown(parser, "-", word);
		else if (setting_takes_value(setting))
			return apply(parser, setting, letter[1] ? letter + 1 : NULL);
		else
			apply(parser, setting, NULL);
	}
	return 0;
}

/* Stops at the first operand, unless there is a list for them. */
static int parse(struct parser *parser, struct text_list *operands)
{
	int first_error = 0;

	while (*parser->next) {
		const char *word = *parser->next;
		bool is_option = word[0] == '-' && word[1];
		int err = 0;

		if (!is_option && !operands)
			break;
		parser->next++;
		if (text_equal(word, "--"))
			break;
		if (!is_option)
			text_list_add(operands, text_copy(word));
		else
			err = word[1] == '-' ? parse_long(parser, word + 2)
					     : parse_letters(parser, word + 1);
		if (first_error == 0)
			first_error = err;
	}
	return first_error;
}

int options_parse(char **argv, const struct setting *table, void *model, struct arguments *out,
		  struct problem *problem)
{
	struct parser parser = {argv[0], argv + 1, table, model, problem, false};
	int err = parse(&parser, NULL);

	*out = (struct arguments){.operands = parser.next, .help = parser.help};
	return err;
}

int options_parse_mixed(char **argv, const struct setting *table, void *model,
			struct text_list *operands, bool *help, struct problem *problem)
{
	struct parser parser = {argv[0], argv + 1, table, model, problem, false};
	int err = parse(&parser, operands);

	while (*parser.next)
		text_list_add(operands, text_copy(*parser.next++));
	*help = parser.help;
	return err;
}

static void print_option(char letter, const char *name, const char *value, const char *help)
{
	scoped_free char *long_form = text_format("--%s %s", name, value ? value : "");

	if (letter)
		printf("  -%c, %-29s %s\n", letter, long_form, help);
	else
		printf("      %-29s %s\n", long_form, help);
}

/* Returns the first option that it has not printed, which is `end` unless that is NULL. */
static const struct setting *print_until(const struct setting *table, const char *end)
{
	for (; table->name && !(end && text_equal(table->name, end)); table++)
		print_option(table->letter, table->name, table->value_name, table->help);
	return table;
}

void options_print(const struct setting *table, const struct option_heading *headings)
{
	table = print_until(table, headings ? headings->first : NULL);
	print_option('h', "help", NULL, "show this help");
	for (; headings && headings->first; headings++) {
		printf("\n%s:\n", headings->title);
		table = print_until(table, headings[1].first);
	}
}
