#include "audit/log/shown.h"

#include <string.h>

#include "base/escape.h"
#include "base/scoped.h"
#include "base/text.h"
#include "base/wire.h"
#include "cli/fields.h"

#define DOTS "..."

static bool is_inside_character(char byte)
{
	return (byte & 0xc0) == 0x80;
}

/* Keeps at most `head` bytes of the start, and as much of the end as leaves `room` in all. */
static char *cut(const char *text, size_t room, size_t head)
{
	const size_t length = strlen(text);

	if (length <= room)
		return text_copy(text);

	const char *tail = text + length - (room - strlen(DOTS) - head);

	while (head > 0 && is_inside_character(text[head]))
		head--;
	while (is_inside_character(*tail))
		tail++;
	return text_format("%.*s" DOTS "%s", (int)head, text, tail);
}

char *shown_start(const char *shown, size_t room)
{
	return cut(shown, room, room - strlen(DOTS));
}

static bool is_plain(const char *text)
{
	while (*text >= ' ' && *text <= '~')
		text++;
	return !*text;
}

char *shown_text(const char *text, size_t room)
{
	scoped_free char *part = cut(text, room, room / 3);

	if (is_plain(part))
		return move_pointer(&part);

	scoped_writer whole = {0};

	for (char *rest = part; rest;) {
		scoped_free char *escaped = escape_text(strsep(&rest, "\\"));

		wire_print(&whole, rest ? "%s\\" : "%s", escaped);
	}
	wire_put_u8(&whole, 0);
	return cut(must_have(whole.failed ? NULL : whole.data), room, room / 3);
}

/* With quotes, no argument can pass for two, or for the next link of a chain of processes. */
static void put_word(struct wire_writer *out, const char *text, size_t room)
{
	scoped_free char *start = shown_start(text, room);
	scoped_free char *word = shown_text(start, 4 * room);
	const char *quote = !*word || strpbrk(word, " \"<>") ? "\"" : "";

	wire_put_raw(out, quote, strlen(quote));
	for (const char *at = word; *at; at++) {
		if (*at == '"')
			wire_put_u8(out, '\\');
		wire_put_u8(out, (uint8_t)*at);
	}
	wire_put_raw(out, quote, strlen(quote));
}

char *shown_command(const char *name, const json_t *arguments, size_t room)
{
	scoped_writer line = {0};

	put_word(&line, name, room);
	for (size_t i = 1; i < json_array_size(arguments) && line.size <= room; i++) {
		wire_put_u8(&line, ' ');
		put_word(&line, field_word(arguments, i), room);
	}
	wire_put_u8(&line, 0);
	return shown_start(must_have(line.failed ? NULL : line.data), room);
}
