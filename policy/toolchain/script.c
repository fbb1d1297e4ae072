#include "policy/toolchain/script.h"

#include <string.h>

#include "base/scoped.h"
#include "base/variables.h"
#include "policy/environment.h"
#include "policy/toolchain/search.h"
#include "policy/withhold/redact.h"
#include "policy/withhold/secret_content.h"

#define NAME_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"
#define SHELLS "sh bash dash zsh ksh"
#define INTERPRETERS SHELLS " node bun deno python* java ruby perl php"
#define SCRIPTS "*.js *.[cm]js *.ts *.py *.jar *.rb *.pl *.phar *.sh */node_modules/*"

enum {
	SHORTEST_KEY = 8,
	LONGEST_WORD = 4096, /* assignments could otherwise double a value on each line */
};

void script_find_interpreters(const char *text, struct text_list *out)
{
	if (!text_starts(text, "#!"))
		return;

	scoped_free char *line = must_have(strndup(text + 2, strcspn(text + 2, "\r\n")));
	char *rest = NULL;
	const char *word = strtok_r(line, " \t", &rest);

	if (!word || word[0] != '/')
		return;
	text_list_add(out, text_copy(word));
	if (!text_equal(basename(word), "env"))
		return;
	do
		word = strtok_r(NULL, " \t", &rest);
	while (word && (word[0] == '-' || strchr(word, '=')));
	if (word)
		text_list_add(out, text_copy(word));
}

bool script_is_for_shell(const char *text)
{
	scoped_list programs = {0};

	script_find_interpreters(text, &programs);
	return programs.count > 0 &&
	       toolchain_matches(SHELLS, basename(programs.items[programs.count - 1]));
}

/* Scripts also have variables such as `key=$1`, so the value has to look like one. */
static bool assigns_key(const char *text)
{
	scoped_free char *words = text_copy(text);
	scoped_writer rest = {0};

	if (!redact(text, &rest))
		return false;
	for (char *next = words; next;) {
		const char *word = strsep(&next, " \t\r\n\"'`=:;@/|()");
		const size_t length = strlen(word);

		if (length >= SHORTEST_KEY && strpbrk(word, "0123456789") &&
		    !strpbrk(word, "$[*") && !memmem(rest.data, rest.size, word, length))
			return true;
	}
	return false;
}

bool script_holds_credential(const char *path, const char *text)
{
	return content_has_known_credential(text) || content_has_private_key(text, strlen(text)) ||
	       ((script_is_for_shell(text) || toolchain_matches("*.sh", path)) &&
		assigns_key(text));
}

struct reader {
	const char *next; /* in the line */
	const char *directory;
	struct text_list variables;
};

/* The length of the `$NAME`, `${...}`, `$(...)` or command in backquotes at `text`. */
static size_t expansion_length(const char *text)
{
	size_t length = 1;

	if (text[0] == '`')
		return 1 + strcspn(text + 1, "`") + (strchr(text + 1, '`') != NULL);
	if (text[1] != '(' && text[1] != '{')
		return 1 + strspn(text + 1, NAME_LETTERS);
	for (int depth = 0; text[length];) {
		depth +=
			(strchr("({", text[length]) != NULL) - (strchr(")}", text[length]) != NULL);
		length++;
		if (depth == 0)
			break;
	}
	return length;
}

/*
 * Wrappers have countless ways to work out their own directory, so a value that is not known is
 * taken for that, if it starts a path. Elsewhere it gives a name that no file has.
 */
static char *expand(struct reader *reader, const char *before)
{
	const size_t length = expansion_length(reader->next);
	const size_t braces = length > 2 && reader->next[1] == '{';
	scoped_free char *name =
		must_have(strndup(reader->next + 1 + braces, length - 1 - 2 * braces));
	const char *value = environment_get(reader->variables.items, name);

	reader->next += length;
	if (!value || value[0] != '/' || strlen(before) > LONGEST_WORD)
		value = !*before || before[strlen(before) - 1] == '=' ? reader->directory : "\n";
	return text_format("%s%s", before, value);
}

static char *read_word(struct reader *reader)
{
	char *word = text_copy("");
	char quote = '\0';

	if (text_starts(reader->next, "~/")) {
		text_replace(&word, text_copy(environment_get(reader->variables.items, "HOME")));
		reader->next++;
	}
	for (char letter; (letter = *reader->next) && (quote || !strchr(" \t\r;", letter));) {
		if (quote != '\'' && strchr("$`", letter)) {
			text_replace(&word, expand(reader, word));
			continue;
		}
		if (quote ? letter == quote : letter == '"' || letter == '\'')
			quote = quote ? '\0' : letter;
		else
			text_replace(&word, text_format("%s%c", word, letter));
		reader->next++;
	}
	return word;
}

static bool is_assignment(const char *word)
{
	return word[0] != '=' && word[strspn(word, NAME_LETTERS)] == '=';
}

/* Leaves the assignments out of `words`, and remembers them. */
static void read_line(struct reader *reader, struct text_list *words)
{
	while (*(reader->next += strspn(reader->next, " \t\r;")) && *reader->next != '#') {
		scoped_free char *word = read_word(reader);
		char *value = word;

		if (is_assignment(word)) {
			strsep(&value, "=");
			environment_set(&reader->variables, word, value);
		} else {
			text_list_add(words, move_pointer(&word));
		}
	}
}

static size_t skip(const struct text_list *words, size_t index, const char *patterns)
{
	while (index < words->count && toolchain_matches(patterns, words->items[index]))
		index++;
	return index;
}

/* Any other argument could name a file of keys. */
static void add_command(const struct text_list *words, struct text_list *out)
{
	size_t index = 0;

	while (index < words->count && !text_equal(words->items[index], "exec"))
		index++;
	if (index + 2 < words->count && text_equal(words->items[index + 1], "-a"))
		index += 3;
	else if (index == words->count)
		index = 0;
	index = skip(words, index, "exec command env */env -*");
	if (index == words->count)
		return;
	text_list_add(out, text_copy(words->items[index]));
	if (!toolchain_matches(INTERPRETERS, basename(words->items[index])))
		return;
	index = skip(words, index + 1, "-* run");
	if (index < words->count && toolchain_matches(SCRIPTS, words->items[index]))
		text_list_add(out, text_copy(words->items[index]));
}

void script_find_wrapped(const char *text, const char *directory, const char *home,
			 struct text_list *out)
{
	scoped_free char *lines = text_copy(text);
	struct reader reader = {.directory = directory};

	environment_set(&reader.variables, "HOME", home);
	for (char *joint = lines; (joint = strstr(joint, "\\\n"));)
		joint[0] = joint[1] = ' ';
	for (char *rest = lines; rest;) {
		const char *line = strsep(&rest, "\n");
		const bool passes =
			strstr(line, "$@") || strstr(line, "${@}") || strstr(line, "$*");
		scoped_list words = {0};

		reader.next = line;
		if ((passes || strchr(line, '=')) && strlen(line) <= LONGEST_WORD)
			read_line(&reader, &words);
		if (passes)
			add_command(&words, out);
	}
	text_list_free(&reader.variables);
}
