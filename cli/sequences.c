/* The states are those of ECMA-48, section 5, as DEC's terminals and their emulators parse it. */
#include "cli/sequences.h"

#include <stdlib.h>
#include <string.h>

#include "base/scoped.h"
#include "base/text.h"

enum {
	ENQUIRY = 0x05,
	BELL = 0x07,
	CANCEL = 0x18,
	SUBSTITUTE = 0x1a,
	ESCAPE = 0x1b,
	C1_LEAD = 0xc2,
};

#define DIGITS "0123456789"
/* With these on, the terminal goes on reporting the mouse, the focus, its colours or its size. */
#define REPORTING_MODES "9;1000;1002;1003;1004;2031;2048"

/* Cursor keys, wrapping, the cursor's look, the alternate screen, pasting, synchronised output. */
static const long silent_modes[] = {1, 7, 12, 25, 47, 1034, 1047, 1048, 1049, 2004, 2026};
/* Titles, the working directory, hyperlinks, prompt marks. */
static const char *const silent_commands[] = {"0;", "1;", "2;", "7;", "8;", "133;"};

static bool is_one_of(uint8_t byte, const char *set)
{
	return byte != 0 && strchr(set, byte);
}

static bool mode_is_silent(const char *parameters)
{
	char *end = NULL;
	long mode = strtol(parameters, &end, 10);

	for (size_t i = 0; i < ARRAY_LENGTH(silent_modes); i++)
		if (mode == silent_modes[i])
			return text_equal(end, "h");
	return false;
}

/* `text` follows ESC [. */
static bool control_is_silent(const char *text)
{
	bool private = *text == '?';
	const char *final = text + private + strspn(text + private, DIGITS ";:");

	if (private)
		return text_equal(final, "l") || mode_is_silent(text + 1);
	return is_one_of((uint8_t) final[0], "@ABCDEFGHIJKLMPSTXZ`abdefglmrsu");
}

/* `text` follows ESC. */
static bool escape_is_silent(const char *text)
{
	return is_one_of((uint8_t)text[0], "78=>DEHMc\\()");
}

static bool command_is_silent(const char *text)
{
	for (size_t i = 0; i < ARRAY_LENGTH(silent_commands); i++)
		if (text_equal(text, silent_commands[i]))
			return true;
	return false;
}

static bool admit(struct sequence_filter *filter, bool silent)
{
	if (!silent && !filter->drop_queries)
		filter->query_passed = true;
	return silent || !filter->drop_queries;
}

static void enter(struct sequence_filter *filter, enum sequence_state state)
{
	filter->state = state;
	filter->held_size = 0;
}

static void release(struct sequence_filter *filter, bool silent, enum sequence_state next,
		    struct wire_writer *out)
{
	filter->string_passes = admit(filter, silent);
	if (filter->string_passes)
		wire_put_raw(out, filter->held, filter->held_size);
	enter(filter, next);
}

static void hold(struct sequence_filter *filter, uint8_t byte)
{
	filter->held[filter->held_size++] = (char)byte;
	filter->held[filter->held_size] = '\0';
}

/* Everything outside printable ASCII has been dealt with. */
static void advance(struct sequence_filter *filter, uint8_t byte, struct wire_writer *out)
{
	hold(filter, byte);

	bool introduces = filter->held_size == 2;

	if (introduces && (byte == '[' || byte == ']'))
		filter->state = byte == '[' ? SEQUENCE_CONTROL : SEQUENCE_COMMAND;
	else if (introduces && is_one_of(byte, "PX^_"))
		release(filter, false, SEQUENCE_STRING, out);
	else if (filter->state == SEQUENCE_ESCAPE && byte >= '0')
		release(filter, escape_is_silent(filter->held + 1), SEQUENCE_TEXT, out);
	else if (filter->state == SEQUENCE_CONTROL && byte >= '@')
		release(filter, control_is_silent(filter->held + 2), SEQUENCE_TEXT, out);
	else if (filter->state == SEQUENCE_COMMAND && !is_one_of(byte, DIGITS))
		release(filter, command_is_silent(filter->held + 2), SEQUENCE_STRING, out);
	else if (filter->held_size == sizeof(filter->held) - 1)
		release(filter, false, SEQUENCE_TEXT, out);
}

/* Returns whether `byte` is a C1 control, alone or as the end of a UTF-8 character. */
static bool track_utf8(struct sequence_filter *filter, uint8_t byte)
{
	bool continues = (byte & 0xc0) == 0x80 && filter->continuations > 0;

	if (continues)
		filter->continuations--;
	else
		filter->continuations = (byte >= 0xc2) + (byte >= 0xe0) + (byte >= 0xf0);
	return byte >= 0x80 && byte <= 0x9f && (!continues || filter->lead_held);
}

static void put_text(struct sequence_filter *filter, uint8_t byte, struct wire_writer *out)
{
	bool is_c1 = track_utf8(filter, byte);
	bool passes = (filter->state != SEQUENCE_STRING || filter->string_passes) &&
		      admit(filter, !is_c1 && byte != ENQUIRY);

	if (filter->lead_held && passes && (byte & 0xc0) == 0x80)
		wire_put_u8(out, C1_LEAD);
	filter->lead_held = byte == C1_LEAD;
	if (passes && !filter->lead_held)
		wire_put_u8(out, byte);
}

static void feed_byte(struct sequence_filter *filter, uint8_t byte, struct wire_writer *out)
{
	bool holding = filter->held_size > 0;

	if (holding && byte >= ' ' && byte <= '~') {
		advance(filter, byte, out);
		return;
	}
	/* Terminals differ on what a stray byte does to a sequence, so assume the worst. */
	if (holding)
		release(filter, false, SEQUENCE_TEXT, out);
	if (byte == ESCAPE) {
		filter->continuations = 0;
		filter->lead_held = false;
		enter(filter, SEQUENCE_ESCAPE);
		hold(filter, byte);
		return;
	}
	put_text(filter, byte, out);
	if (byte == BELL || byte == CANCEL || byte == SUBSTITUTE)
		filter->state = SEQUENCE_TEXT;
}

void sequence_filter_feed(struct sequence_filter *filter, const uint8_t *data, size_t size,
			  struct wire_writer *out)
{
	for (size_t i = 0; i < size; i++)
		if (!filter->drop_returns || data[i] != '\r' || i + 1 == size ||
		    data[i + 1] != '\n')
			feed_byte(filter, data[i], out);
}

void sequence_filter_finish(struct sequence_filter *filter, struct wire_writer *out)
{
	/* After a query, the terminal may be inside a sequence that was released unfinished. */
	if (filter->query_passed || (filter->state == SEQUENCE_STRING && filter->string_passes))
		wire_print(out, "%c%c\\", CANCEL, ESCAPE);
	if (filter->query_passed)
		wire_print(out, "%c[?%sl", ESCAPE, REPORTING_MODES);
	enter(filter, SEQUENCE_TEXT);
}
