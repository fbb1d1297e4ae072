#include "launcher/terminal/sequence_filter.h"

#include <string.h>

#include "base/text.h"

enum {
	BELL = 0x07,
	SHIFT_OUT = 0x0e,
	SHIFT_IN = 0x0f,
	CANCEL = 0x18,
	SUBSTITUTE = 0x1a,
	ESCAPE = 0x1b,
	DELETE = 0x7f,
	LAST_C1 = 0x9f,
	C1_LEAD = 0xc2, /* in UTF-8 */

	MOST_CONTROL_BYTES = 256,
	MOST_STRING_BYTES = 16 << 20, /* an image, or what is copied */
	MOST_DRAWN_BYTES = 1 << 20,
};

static bool admit(struct sequence_filter *filter, enum sequence_verdict verdict)
{
	if (verdict != SEQUENCE_QUERY)
		return verdict == SEQUENCE_SILENT;
	filter->query_passed |= !filter->drop_queries;
	return !filter->drop_queries;
}

static void begin(struct sequence_filter *filter)
{
	filter->state = SEQUENCE_ESCAPE;
	filter->held.size = 0;
	filter->is_spoiled = false;
}

static void hold(struct sequence_filter *filter, const uint8_t *bytes, size_t size)
{
	filter->is_spoiled |=
		filter->held.size >=
		(filter->state == SEQUENCE_STRING ? MOST_STRING_BYTES : MOST_CONTROL_BYTES);
	if (!filter->is_spoiled)
		wire_put_raw(&filter->held, bytes, size);
}

/* Returns what was held, or NULL. */
static const char *end(struct sequence_filter *filter)
{
	filter->state = SEQUENCE_TEXT;
	wire_put_u8(&filter->held, 0);
	return filter->is_spoiled || filter->held.failed ? NULL : (const char *)filter->held.data;
}

static void end_escape(struct sequence_filter *filter, struct wire_writer *out)
{
	const char *text = end(filter);

	if (text && admit(filter, judge_escape(text))) {
		wire_print(out, "\033%s", text);
		screen_note_escape(&filter->modes, text);
	}
}

static void put_private_modes(struct sequence_filter *filter,
			      const struct control_sequence *control, struct wire_writer *out)
{
	const bool on = control->name[1] == 'h';
	size_t passed = 0;

	for (size_t i = 0; i < control->count; i++) {
		const unsigned number = control->parameters[i];

		if (!admit(filter, judge_private_mode(number, on)))
			continue;
		wire_print(out, "%s%u", passed++ ? ";" : "\033[?", number);
		screen_note_private_mode(&filter->modes, number, on);
	}
	if (passed)
		wire_put_u8(out, on ? 'h' : 'l');
}

static void end_control(struct sequence_filter *filter, struct wire_writer *out)
{
	const char *text = end(filter);
	struct control_sequence control;

	if (!text || !control_sequence_parse(text + 1, &control))
		return;
	if (filter->only_draws && text_equal(control.name, "t"))
		return;
	if (text_equal(control.name, "?h") || text_equal(control.name, "?l")) {
		put_private_modes(filter, &control, out);
	} else if (admit(filter, judge_control(&control))) {
		wire_print(out, "\033%s", text);
		screen_note_control(&filter->modes, &control, text);
	}
}

/* A terminal ends its answer as the question was ended. Only ESC ] can end with a bell. */
static void end_string(struct sequence_filter *filter, bool by_bell, struct wire_writer *out)
{
	const char *text = end(filter);

	if (text && admit(filter, judge_string(text, filter->may_set_clipboard))) {
		wire_print(out, "\033%s%s", text, by_bell && text[0] == ']' ? "\a" : "\033\\");
		screen_note_escape(&filter->modes, text);
	}
}

static void take_printable(struct sequence_filter *filter, uint8_t byte, struct wire_writer *out)
{
	const bool introduces = filter->state == SEQUENCE_ESCAPE && filter->held.size == 0;

	hold(filter, &byte, 1);
	if (introduces && byte == '[')
		filter->state = SEQUENCE_CONTROL;
	else if (introduces && strchr("]PX^_k", byte)) /* the last is a title, for screen(1) */
		filter->state = SEQUENCE_STRING;
	else if (filter->state == SEQUENCE_ESCAPE && byte >= '0')
		end_escape(filter, out);
	else if (filter->state == SEQUENCE_CONTROL && byte >= '@')
		end_control(filter, out);
}

/* Of the others, ENQ has an answer, and CAN starts a ZMODEM transfer. */
static void take_control(struct sequence_filter *filter, uint8_t byte, struct wire_writer *out)
{
	if (byte == CANCEL || byte == SUBSTITUTE) {
		filter->state = SEQUENCE_TEXT;
	} else if (filter->state == SEQUENCE_STRING) {
		if (byte == BELL)
			end_string(filter, true, out);
	} else if ((byte == BELL && !filter->only_draws) || (byte > BELL && byte <= SHIFT_IN)) {
		wire_put_u8(out, byte);
		if (byte >= SHIFT_OUT)
			filter->modes.shifted_out = byte == SHIFT_OUT;
		filter->modes.used_character_sets |= filter->modes.shifted_out;
	}
}

static void take_ascii(struct sequence_filter *filter, uint8_t byte, struct wire_writer *out)
{
	if (filter->state == SEQUENCE_STRING_END && byte == '\\') {
		end_string(filter, false, out);
		return;
	}
	if (filter->state == SEQUENCE_STRING_END)
		begin(filter);
	if (byte == ESCAPE && filter->state == SEQUENCE_STRING)
		filter->state = SEQUENCE_STRING_END;
	else if (byte == ESCAPE)
		begin(filter);
	else if (byte < ' ' || byte == DELETE)
		take_control(filter, byte, out);
	else if (filter->state == SEQUENCE_TEXT)
		wire_put_u8(out, byte);
	else
		take_printable(filter, byte, out);
}

/* Beyond ASCII, only text and strings have characters; any other sequence is abandoned. */
static void take_wide(struct sequence_filter *filter, const uint8_t *bytes, size_t size,
		      struct wire_writer *out)
{
	if (filter->state == SEQUENCE_STRING) {
		filter->is_spoiled |= size == 1;
		hold(filter, bytes, size);
	} else {
		filter->state = SEQUENCE_TEXT;
		wire_put_raw(out, bytes, size);
	}
}

/* What is not UTF-8 may be Latin-1, in which the C1 controls are single bytes. */
static void take_strays(struct sequence_filter *filter, struct wire_writer *out)
{
	for (size_t i = 0; i < filter->character_size; i++)
		if (filter->character[i] > LAST_C1)
			take_wide(filter, &filter->character[i], 1, out);
	filter->character_size = 0;
}

/* An overlong form could spell a control. See RFC 3629, section 4. */
static bool continues_character(const struct sequence_filter *filter, uint8_t byte)
{
	const uint8_t lead = filter->character_size == 1 ? filter->character[0] : 0;

	return byte >= (lead == 0xe0   ? 0xa0
			: lead == 0xf0 ? 0x90
				       : 0x80) &&
	       byte <= (lead == 0xed   ? 0x9f
			: lead == 0xf4 ? 0x8f
				       : 0xbf);
}

static void feed_byte(struct sequence_filter *filter, uint8_t byte, struct wire_writer *out)
{
	const uint8_t *character = filter->character;

	if (filter->character_size > 0 && !continues_character(filter, byte))
		take_strays(filter, out);
	if (byte <= DELETE) {
		take_ascii(filter, byte, out);
		return;
	}
	filter->character[filter->character_size++] = byte;

	const size_t size = 2U + (character[0] >= 0xe0) + (character[0] >= 0xf0);

	if (character[0] < C1_LEAD || character[0] > 0xf4) {
		take_strays(filter, out);
	} else if (filter->character_size == size) {
		if (character[0] != C1_LEAD || byte > LAST_C1)
			take_wide(filter, character, size, out);
		filter->character_size = 0;
	}
}

static void feed_and_keep(struct sequence_filter *filter, uint8_t byte, struct wire_writer *out)
{
	const bool was_alternate = filter->modes.on_alternate_screen;
	const size_t before = out->size;

	feed_byte(filter, byte, out);
	if (!was_alternate || out->size == before)
		return;

	const size_t size = out->size - before;

	filter->drew_too_much |= filter->drawn.size + size > MOST_DRAWN_BYTES;
	if (!filter->modes.on_alternate_screen) {
		wire_writer_free(&filter->drawn);
		filter->drew_too_much = false;
	} else if (!filter->drew_too_much) {
		wire_put_raw(&filter->drawn, out->data + before, size);
	}
}

void sequence_filter_feed(struct sequence_filter *filter, const uint8_t *data, size_t size,
			  struct wire_writer *out)
{
	for (size_t i = 0; i < size; i++)
		if (!filter->drop_returns || data[i] != '\r' || i + 1 == size ||
		    data[i + 1] != '\n')
			feed_and_keep(filter, data[i], out);
}

void sequence_filter_redraw(const struct sequence_filter *filter, struct wire_writer *out)
{
	struct sequence_filter again = {.drop_queries = true, .only_draws = true};

	if (!filter->drew_too_much)
		sequence_filter_feed(&again, filter->drawn.data, filter->drawn.size, out);
	sequence_filter_free(&again);
}

void sequence_filter_free(struct sequence_filter *filter)
{
	wire_writer_free(&filter->held);
	wire_writer_free(&filter->drawn);
}
