#include "policy/risk/git_config.h"

#include <ctype.h>
#include <string.h>

#include "base/wire.h"

#define BLANKS " \t\r"
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-"

enum {
	LONGEST_SECTION = 1024, /* each key holds a copy */
	MOST_DIFFERING = 2048,
};

struct parser {
	struct config_file *file;
	const char *next;
	char *section;
};

static char *finish(struct wire_writer *text)
{
	wire_put_u8(text, 0);
	return text_copy(must_have(text->failed ? NULL : text->data));
}

/* A carriage return before a newline counts for nothing. Stays at the end of the text. */
static char take(struct parser *parser)
{
	parser->next += text_starts(parser->next, "\r\n");
	return *parser->next ? *parser->next++ : '\n';
}

static void take_name(struct parser *parser, const char *letters, struct wire_writer *out)
{
	for (size_t left = strspn(parser->next, letters); left > 0; left--)
		wire_put_u8(out, (uint8_t)tolower(*parser->next++));
}

static bool take_subsection(struct parser *parser, struct wire_writer *out)
{
	parser->next += strspn(parser->next, " \t");
	if (take(parser) != '"')
		return false;
	wire_put_u8(out, '.');
	for (char letter; (letter = take(parser)) != '"';) {
		if (letter == '\\')
			letter = take(parser);
		if (letter == '\n')
			return false;
		wire_put_u8(out, (uint8_t)letter);
	}
	return true;
}

static bool take_section(struct parser *parser)
{
	scoped_writer name = {0};

	parser->next++;
	take_name(parser, NAME_LETTERS ".", &name);
	if (name.size == 0 ||
	    (isblank((unsigned char)*parser->next) && !take_subsection(parser, &name)))
		return false;
	text_replace(&parser->section, finish(&name));
	return name.size <= LONGEST_SECTION && take(parser) == ']';
}

static bool take_escape(struct parser *parser, struct wire_writer *out)
{
	static const char written[] = "tbn\\\"";
	const char letter = take(parser);
	const char *found = strchr(written, letter);

	if (found)
		wire_put_u8(out, (uint8_t) "\t\b\n\\\""[found - written]);
	/* A line that is continued at the very end would take in whatever is added after it. */
	return found || (letter == '\n' && *parser->next);
}

static bool take_value(struct parser *parser, struct wire_writer *out)
{
	bool is_quoted = false;
	size_t length = 0; /* without the blanks at the end */

	for (char letter; (letter = take(parser)) != '\n';) {
		if (!is_quoted && strchr("#;", letter)) {
			parser->next = strchrnul(parser->next, '\n');
			continue;
		}

		const bool is_blank = !is_quoted && strchr(BLANKS, letter);

		if (letter == '"')
			is_quoted = !is_quoted;
		else if (letter != '\\' && (!is_blank || out->size > 0))
			wire_put_u8(out, (uint8_t)letter);
		else if (letter == '\\' && !take_escape(parser, out))
			return false;
		length = is_blank ? length : out->size;
	}
	out->size = length;
	return !is_quoted;
}

/* Takes ownership of `key` and `value`. */
static void add_entry(struct parser *parser, const char *start, char *key, char *value)
{
	const char *text = parser->file->text;

	if (!vector_push(&parser->file->entries,
			 (struct config_entry){key, value, (size_t)(start - text),
					       (size_t)(parser->next - text)}))
		must_have(NULL);
}

static bool take_setting(struct parser *parser, const char *start)
{
	scoped_writer key = {0};
	scoped_writer value = {0};

	if (!parser->section || !isalpha((unsigned char)*parser->next))
		return false;
	wire_print(&key, "%s.", parser->section);
	take_name(parser, NAME_LETTERS, &key);
	parser->next += strspn(parser->next, " \t");

	const char separator = take(parser);

	if (separator != '\n' && (separator != '=' || !take_value(parser, &value)))
		return false;
	add_entry(parser, start, finish(&key),
		  separator == '=' ? finish(&value) : text_copy("true"));
	return true;
}

static bool take_item(struct parser *parser)
{
	const char *start = parser->next;

	parser->next += strspn(start, BLANKS);
	if (*parser->next == '[')
		return take_section(parser);
	if (*parser->next == '#' || *parser->next == ';') {
		parser->next = strchrnul(parser->next, '\n');
		add_entry(parser, start, text_copy(CONFIG_COMMENT),
			  must_have(strndup(start, (size_t)(parser->next - start))));
	} else if (*parser->next && *parser->next != '\n') {
		return take_setting(parser, start);
	}
	take(parser);
	return true;
}

bool config_file_parse(const char *text, size_t size, struct config_file *out)
{
	out->text = must_have(strndup(size > 0 ? text : "", size));

	struct parser parser = {out, out->text, NULL};
	bool is_valid = strlen(out->text) == size;

	while (is_valid && *parser.next)
		is_valid = take_item(&parser);
	free(parser.section);
	return is_valid;
}

void config_file_free(struct config_file *file)
{
	vector_for_each(entry, &file->entries) {
		free(entry->key);
		free(entry->value);
	}
	vector_clear(&file->entries);
	text_replace(&file->text, NULL);
}

void config_file_values(const struct config_file *file, const char *key, struct text_list *out)
{
	vector_for_each(entry, &file->entries) {
		if (text_equal(entry->key, key))
			text_list_add(out, text_copy(entry->value));
	}
}

bool config_file_has(const struct config_file *file, const char *key)
{
	scoped_list values = {0};

	config_file_values(file, key, &values);
	return values.count > 0;
}

bool config_files_agree(const struct config_file *left, const struct config_file *right,
			const char *key)
{
	scoped_list lefts = {0};
	scoped_list rights = {0};

	config_file_values(left, key, &lefts);
	config_file_values(right, key, &rights);

	bool agree = lefts.count == rights.count;

	for (size_t i = 0; agree && i < lefts.count; i++)
		agree = text_equal(lefts.items[i], rights.items[i]);
	return agree;
}

static bool same_entry(const struct config_entry *left, const struct config_entry *right)
{
	return text_equal(left->key, right->key) && text_equal(left->value, right->value);
}

static void add_keys(const struct config_file *file, size_t first, size_t end,
		     struct text_list *keys)
{
	for (size_t i = first; i < end; i++) {
		text_list_add_once(keys, file->entries.items[i].key);
	}
}

bool config_files_compare(const struct config_file *left, const struct config_file *right,
			  struct text_list *keys)
{
	const struct config_entry *lefts = left->entries.items;
	const struct config_entry *rights = right->entries.items;
	size_t left_end = left->entries.count;
	size_t right_end = right->entries.count;
	size_t first = 0;
	scoped_list suspects = {0};

	while (first < left_end && first < right_end && same_entry(&lefts[first], &rights[first]))
		first++;
	for (; first < left_end && first < right_end &&
	       same_entry(&lefts[left_end - 1], &rights[right_end - 1]);
	     left_end--)
		right_end--;
	if (left_end + right_end - 2 * first > MOST_DIFFERING)
		return false;
	add_keys(right, first, right_end, &suspects);
	add_keys(left, first, left_end, &suspects);
	for (size_t i = 0; i < suspects.count; i++) {
		if (!config_files_agree(left, right, suspects.items[i]))
			text_list_add(keys, text_copy(suspects.items[i]));
	}
	return true;
}

char *config_key_subsection(const char *key)
{
	const char *first = strchr(key, '.');
	const char *last = strrchr(key, '.');

	return first == last ? text_copy("")
			     : must_have(strndup(first + 1, (size_t)(last - first - 1)));
}

static void put_escaped(struct wire_writer *out, const char *text)
{
	for (; *text; text++) {
		if (strchr("\n\\\"", *text))
			wire_put_u8(out, '\\');
		wire_put_u8(out, (uint8_t)(*text == '\n' ? 'n' : *text));
	}
}

static void put_section(struct wire_writer *out, const char *key)
{
	scoped_free char *subsection = config_key_subsection(key);

	wire_print(out, "[%.*s", (int)strcspn(key, "."), key);
	if (strchr(key, '.') != strrchr(key, '.')) {
		wire_print(out, " \"");
		put_escaped(out, subsection);
		wire_print(out, "\"");
	}
	wire_print(out, "]\n");
}

static void put_setting(struct wire_writer *out, const char *key, const char *value)
{
	const bool is_plain = *value && !strpbrk(value, "#;\t\r") && *value != ' ' &&
			      value[strlen(value) - 1] != ' ';

	wire_print(out, "\t%s = %s", strrchr(key, '.') + 1, is_plain ? "" : "\"");
	put_escaped(out, value);
	wire_print(out, "%s\n", is_plain ? "" : "\"");
}

/* The last entry with this key, or else the last in its section; or NULL. */
static const struct config_entry *find_place(const struct config_file *file, const char *key)
{
	const size_t length = (size_t)(strrchr(key, '.') + 1 - key);
	const struct config_entry *found = NULL;

	vector_for_each(entry, &file->entries) {
		if (text_equal(entry->key, key) ||
		    (strncmp(entry->key, key, length) == 0 && !strchr(entry->key + length, '.') &&
		     !(found && text_equal(found->key, key))))
			found = entry;
	}
	return found;
}

static void put_lines(struct wire_writer *out, const char *text, size_t size)
{
	wire_put_raw(out, text, size);
	if (size > 0 && text[size - 1] != '\n')
		wire_put_u8(out, '\n');
}

bool config_file_set(struct config_file *file, const char *key, const char *value)
{
	const struct config_entry *place = find_place(file, key);
	scoped_writer out = {0};
	size_t copied = 0;

	vector_for_each(entry, &file->entries) {
		const bool goes = text_equal(entry->key, key);

		if (!goes && entry != place)
			continue;
		put_lines(&out, file->text + copied, (goes ? entry->start : entry->end) - copied);
		copied = entry->end;
		if (entry == place && value)
			put_setting(&out, key, value);
	}
	put_lines(&out, file->text + copied, strlen(file->text + copied));
	if (!place && value) {
		put_section(&out, key);
		put_setting(&out, key, value);
	}
	config_file_free(file);
	return !out.failed && config_file_parse((const char *)out.data, out.size, file);
}
