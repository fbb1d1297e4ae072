#include "launcher/terminal/held_lines.h"

#include <stdlib.h>
#include <string.h>

#include "cli/say.h"

enum {
	MOST_HELD = 2000, /* well above the denials that a run reports */
	MOST_TITLE_BYTES = 200,
};

void held_lines_add(struct held_lines *held, const char *line)
{
	if (held->lines.count < MOST_HELD)
		text_list_add(&held->lines, text_copy(line));
	else
		held->dropped++;
}

/* How much of `line` fits in a title, without half a character. */
static int title_length(const char *line)
{
	size_t length = strnlen(line, MOST_TITLE_BYTES);

	while (length > 0 && (line[length] & 0xc0) == 0x80)
		length--;
	return (int)length;
}

/* Such a terminal would print the sequences. */
static bool terminal_is_dumb(void)
{
	const char *name = getenv("TERM");

	return !name || text_equal(name, "dumb");
}

void put_notification(const char *line, struct wire_writer *out)
{
	if (!terminal_is_dumb())
		wire_print(out, "\033]9;%.*s\033\\", title_length(line), line);
}

void held_lines_announce(struct held_lines *held, struct wire_writer *out)
{
	if (held->lines.count == 0 || terminal_is_dumb())
		return;

	const char *latest = held->lines.items[held->lines.count - 1];

	wire_print(out, "%s\033]2;[%zu] %.*s\033\\", held->has_title ? "" : "\033[22;2t",
		   held->lines.count + held->dropped, title_length(latest), latest);
	if (!held->has_notified)
		put_notification(latest, out);
	held->has_title = held->has_notified = true;
}

/* A terminal that cannot restore a title is left with none. */
void held_lines_end_title(struct held_lines *held, struct wire_writer *out)
{
	if (held->has_title)
		wire_print(out, "\033]2;\033\\\033[23;2t");
	held->has_title = false;
}

void held_lines_release(struct held_lines *held)
{
	const size_t dropped = held->dropped;

	for (size_t i = 0; i < held->lines.count; i++)
		say_as_it_is(held->lines.items[i]);
	text_list_free(&held->lines);
	held->dropped = 0;
	if (dropped > 0)
		say("%zu more lines could not be kept; use --log FILE to get them all", dropped);
}
