#include "review/output.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/scoped.h"
#include "base/text.h"
#include "review/operator_command.h"

static const char *const tints[] = {
	[TINT_HEADER] = "1",   [TINT_HUNK] = "36", [TINT_ADDED] = "32",
	[TINT_REMOVED] = "31", [TINT_NOTE] = "33", [TINT_WARNING] = "1;31",
};

static bool suits_colour(void)
{
	const char *refused = getenv("NO_COLOR");
	const char *terminal = getenv("TERM");

	return !(refused && *refused) && !(terminal && text_equal(terminal, "dumb"));
}

void output_offer_pager(void)
{
	const char *pager = getenv("PAGER");

	if (!pager)
		pager = "if command -v less >/dev/null; then exec less -R; else exec cat; fi";
	if (*pager && isatty(STDOUT_FILENO))
		operator_pager_offer(pager);
}

struct output output_open(const char *colour, bool may_page)
{
	bool is_terminal = isatty(STDOUT_FILENO);
	bool colours = text_equal(colour, "auto") ? is_terminal && suits_colour()
						  : text_equal(colour, "always");
	FILE *pager = may_page ? operator_pager_start() : NULL;

	return (struct output){pager ? pager : stdout, colours, is_terminal || colours, false};
}

void output_close(struct output *output)
{
	if (output->stream != stdout)
		operator_pager_finish(output->stream);
}

static void start_tint(struct output *output, enum tint tint)
{
	if (output->colours && tint)
		fprintf(output->stream, "\033[%sm", tints[tint]);
}

static void end_tint(struct output *output, enum tint tint)
{
	if (output->colours && tint)
		fputs("\033[m", output->stream);
}

void output_tinted(struct output *output, enum tint tint, const char *safe_text)
{
	start_tint(output, tint);
	fputs(safe_text, output->stream);
	end_tint(output, tint);
}

/* Code is full of tabs and backslashes, which are harmless. */
static void write_escaped(FILE *stream, const char *bytes, size_t size)
{
	scoped_free char *text = must_have(calloc(size + 1, 1));

	memcpy(text, bytes, size);
	for (size_t at = 0; at < size;) {
		size_t end = at + strcspn(text + at, "\t\\");

		text[end] = '\0';

		scoped_free char *escaped = escape_text(text + at);

		fputs(escaped, stream);
		if (end < size && bytes[end])
			fputc(bytes[end], stream);
		else if (end < size)
			fputs("\\x00", stream);
		at = end + 1;
	}
}

void output_line(struct output *output, enum tint tint, const char *bytes, size_t size)
{
	start_tint(output, tint);
	if (output->commented)
		fputs("# ", output->stream);
	if (output->escapes)
		write_escaped(output->stream, bytes, size);
	else
		fwrite(bytes, 1, size, output->stream);
	end_tint(output, tint);
	fputc('\n', output->stream);
}

void output_print(struct output *output, enum tint tint, const char *format, ...)
{
	scoped_free char *text = NULL;
	va_list arguments;

	va_start(arguments, format);
	int length = vasprintf(&text, format, arguments);
	va_end(arguments);

	output_line(output, tint, must_have(length < 0 ? NULL : text), (size_t)length);
}

static char *put_quoted(char *next, unsigned char byte)
{
	static const char named[] = "\n\r\t\\\"";
	const char *found = strchr(named, byte);

	if (found)
		return next + sprintf(next, "\\%c", "nrt\\\""[found - named]);
	return next + sprintf(next, byte < ' ' || byte > '~' ? "\\%03o" : "%c", byte);
}

char *quote_path(const char *prefix, const char *path)
{
	scoped_free char *escaped = escape_text(path);
	size_t length = strlen(path);

	if (text_equal(escaped, path) && !strchr(path, '"') && path[0] != ' ' &&
	    path[length - 1] != ' ')
		return text_format("%s%s", prefix, path);

	char *quoted = must_have(malloc(strlen(prefix) + 4 * length + sizeof("\"\"")));
	char *next = quoted + sprintf(quoted, "\"%s", prefix);

	for (; *path; path++)
		next = put_quoted(next, (unsigned char)*path);
	memcpy(next, "\"", 2);
	return quoted;
}
