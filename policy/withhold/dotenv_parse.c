#include "policy/withhold/dotenv_parse.h"

#include <string.h>

#include "base/scoped.h"
#include "base/text.h"
#include "policy/withhold/secret_content.h"
#include "policy/withhold/shell_line.h"

#define BLANKS " \t"
#define QUOTES "\"'`"
#define DIGITS "0123456789"
#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define SMALL_LETTERS "abcdefghijklmnopqrstuvwxyz"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
	LONGEST_WORD = 40,
	LONGEST_LONE_WORD = 12,
	MOST_NUMBERS_IN_WORD = 2,
};

/* An assignment, a comment or a blank line. */
struct statement {
	struct dotenv_variable variable; /* with no name, if there is none to show */
	const char *end;		 /* the newline or the NUL after it */
	bool opens_quote;		 /* one that is not closed on its first line */
};

static const char *skip_blanks(const char *text)
{
	return text + strspn(text, BLANKS);
}

static bool consists_of(const char *text, const char *characters)
{
	return text[strspn(text, characters)] == '\0';
}

/* Whether at most a comment is left of the line. */
static bool is_at_end(const char *text)
{
	const char *next = skip_blanks(text);

	return !*next || *next == '\n' || (*next == '#' && next > text);
}

static bool is_conventional(const char *name)
{
	return consists_of(name, CAPITALS DIGITS "_");
}

/* A key that was pasted on a line of its own can have the form of a name. */
static bool looks_random(const char *name)
{
	size_t length = 0;
	size_t numbers = 0;

	for (const char *at = name; *at; at++) {
		if (strchr("_.-", *at)) {
			length = numbers = 0;
			continue;
		}
		numbers += strchr(DIGITS, *at) && (length == 0 || !strchr(DIGITS, at[-1]));
		if (++length > LONGEST_WORD || numbers > MOST_NUMBERS_IN_WORD)
			return true;
	}
	return content_token_length(name) > 0;
}

/* Base64 and base32 end in `=`, and before a single one they have three characters of four. */
static bool may_be_padded(const char *name, const char *value)
{
	const size_t more = strspn(value, "=");

	if (!is_at_end(value + more))
		return false;
	if (more > 0 || !(is_conventional(name) || consists_of(name, SMALL_LETTERS "_")))
		return true;
	return !strchr(name, '_') &&
	       (strpbrk(name, DIGITS) || strlen(name) > LONGEST_LONE_WORD || strlen(name) % 4 == 3);
}

/* A dialect that misses the opening quote, as Python does a backtick, would start a value there. */
static bool has_inner_opening(const char *text, const char *end)
{
	while ((text = memchr(text, '=', (size_t)(end - text)))) {
		text = skip_blanks(text + 1);
		if (text < end && strchr(QUOTES, *text))
			return true;
	}
	return false;
}

/*
 * The end of the line on which a quoted value ends, or NULL if that is in doubt. Some dialects let
 * a backslash escape the quote. That makes no difference while the value stays on one line, and
 * the escaped quote is not the last thing there.
 */
static const char *end_of_quoted(const char *value)
{
	const char *first_end = strchrnul(value, '\n');
	const char *quote = strchr(value + 1, *value);

	if (quote && quote > first_end)
		return quote[-1] != '\\' && is_at_end(quote + 1) &&
				       !has_inner_opening(first_end, quote)
			       ? strchrnul(quote, '\n')
			       : NULL;
	while (quote && quote < first_end && quote[-1] == '\\')
		quote = strchr(quote + 1, *value);
	return quote && quote < first_end ? first_end : NULL;
}

static const char *end_of_value(const char *value)
{
	const char *start = skip_blanks(value);
	const char *end =
		*start && strchr(QUOTES, *start) ? end_of_quoted(start) : strchrnul(start, '\n');

	return end && end == shell_line_end(value) ? end : NULL;
}

static bool is_empty(const char *value)
{
	const char *start = skip_blanks(value);

	return is_at_end(value) ||
	       ((text_starts(start, "\"\"") || text_starts(start, "''")) && is_at_end(start + 2));
}

/* Returns what follows the name, or NULL if none is there. */
static const char *read_name(const char *text, struct dotenv_variable *out)
{
	out->is_exported = text_starts(text, "export ") || text_starts(text, "export\t");
	if (out->is_exported)
		text = skip_blanks(text + strlen("export"));

	const size_t length = strspn(text, CAPITALS SMALL_LETTERS DIGITS "_.-");

	if (length == 0 || length > DOTENV_LONGEST_NAME || strchr(".-", *text))
		return NULL;
	memcpy(out->name, text, length);
	out->name[length] = '\0';
	return text + length;
}

/* The dotenv package and Compose also take `NAME: value`. YAML goes on below a `|` or a `>`. */
static const char *find_value(const char *name, const char *after_name)
{
	const char *sign = skip_blanks(after_name);

	if (*sign == '=')
		return sign + 1;
	return text_starts(after_name, ": ") && is_conventional(name) &&
			       !strchr("|>\n", *skip_blanks(after_name + 1))
		       ? after_name + 1
		       : NULL;
}

static bool read_assignment(const char *text, struct statement *out)
{
	char *name = out->variable.name;
	const char *after_name = read_name(text, &out->variable);

	if (!after_name)
		return false;
	/* A name alone passes a variable on from the environment. */
	if (is_at_end(after_name) && is_conventional(name) && !looks_random(name)) {
		name[0] = '\0';
		return true;
	}

	const char *value = find_value(name, after_name);
	const char *end = value ? end_of_value(value) : NULL;

	if (!end)
		return false;
	out->opens_quote = end != out->end;
	out->end = end;
	out->variable.is_empty = is_empty(value);
	if (looks_random(name) || (value == after_name + 1 && may_be_padded(name, value)))
		name[0] = '\0';
	return true;
}

/* As where only the first line of a long value has been commented out. */
static bool comment_opens_quote(const char *text, const char *end)
{
	const char *sign = memchr(text, '=', (size_t)(end - text));
	const char *value = sign ? skip_blanks(sign + 1) : end;

	return value < end && strchr(QUOTES, *value) &&
	       !memchr(value + 1, *value, (size_t)(end - value - 1));
}

/* Returns false if it is in doubt. */
static bool read_statement(const char *line, struct statement *out)
{
	const char *text = skip_blanks(line);

	*out = (struct statement){.end = strchrnul(text, '\n')};
	if (text == out->end)
		return true;
	if (*text != '#' && *text != ';' && !text_starts(text, "// "))
		return read_assignment(text, out);
	out->opens_quote = comment_opens_quote(text, out->end);
	return true;
}

static const char *after(const struct statement *statement)
{
	return *statement->end ? statement->end + 1 : statement->end;
}

/*
 * Drops a byte order mark, and the CR of each CRLF. A NUL or any other CR ends a line in only some
 * dialects, so the text then ends before that line, and `*is_cut` is set.
 */
static char *normalise(const char *content, size_t size, bool *is_cut)
{
	const size_t mark = strlen(BYTE_ORDER_MARK);
	char *text = must_have(calloc(size + 1, 1));
	size_t length = 0;
	size_t line = 0;

	for (size_t i = size >= mark && memcmp(content, BYTE_ORDER_MARK, mark) == 0 ? mark : 0;
	     i < size && !*is_cut; i++) {
		if (content[i] == '\r' && (i + 1 == size || content[i + 1] == '\n'))
			continue;
		*is_cut = content[i] == '\r' || content[i] == '\0';
		text[length++] = content[i];
		line = content[i] == '\n' ? length : line;
	}
	text[*is_cut ? line : length] = '\0';
	return text;
}

/*
 * Returns the first line in doubt, or the end of the text. A line that makes no sense may be the
 * rest of a value that seemed to end sooner, so `*trusted_end` follows the last long one.
 */
static const char *find_doubt(const char *text, const char **trusted_end)
{
	struct statement statement;

	*trusted_end = NULL;
	for (; *text && read_statement(text, &statement); text = after(&statement))
		if (statement.opens_quote)
			*trusted_end = after(&statement);
	if (!*trusted_end)
		*trusted_end = text;
	return text;
}

static size_t line_number(const char *text, const char *line)
{
	size_t number = 1;

	for (; text < line; text++)
		number += *text == '\n';
	return number;
}

size_t dotenv_parse(const char *content, size_t size, dotenv_visitor *visit, void *self)
{
	bool is_cut = false;
	scoped_free char *text = normalise(content, size, &is_cut);
	const char *trusted_end;
	const char *doubt = find_doubt(text, &trusted_end);
	const bool is_sound = !*doubt && !is_cut;
	struct statement statement;

	for (const char *line = text; line < (is_sound ? doubt : trusted_end);
	     line = after(&statement)) {
		read_statement(line, &statement);
		/* A value may have lost its opening quote, and its lines would pass for names. */
		if (*statement.variable.name &&
		    (is_sound || is_conventional(statement.variable.name)))
			visit(self, &statement.variable);
	}
	return is_sound ? 0 : line_number(text, doubt);
}
