#include "launcher/terminal/screen_modes.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/scoped.h"
#include "base/text.h"

#define PLAIN_ATTRIBUTES "\033[0m"
#define PLAIN_CHARACTERS "\017\033(B"
#define END_OF_LINK "\033]8;;\033\\"

enum {
	VISIBLE_CURSOR = 25
};

enum usual {
	USUALLY_OFF,
	USUALLY_ON,
	USUALLY_EITHER, /* the user's settings decide, and both ways are harmless */
	ALTERNATE_SCREEN,
};

static const struct private_mode {
	unsigned number;
	enum usual usual;
	bool reports; /* while it is on, the terminal types by itself */
} private_modes[] = {
	{1, USUALLY_OFF, false},     /* application cursor keys */
	{5, USUALLY_OFF, false},     /* reverse video */
	{6, USUALLY_OFF, false},     /* positions count from the margins */
	{7, USUALLY_ON, false},	     /* wrapping */
	{9, USUALLY_OFF, true},	     /* the mouse */
	{12, USUALLY_EITHER, false}, /* a blinking cursor */
	{VISIBLE_CURSOR, USUALLY_ON, false},
	{47, ALTERNATE_SCREEN, false},
	{69, USUALLY_OFF, false},  /* left and right margins */
	{1000, USUALLY_OFF, true}, /* the mouse */
	{1002, USUALLY_OFF, true},
	{1003, USUALLY_OFF, true},
	{1004, USUALLY_OFF, true},  /* the focus */
	{1005, USUALLY_OFF, false}, /* encodings for the mouse */
	{1006, USUALLY_OFF, false},
	{1015, USUALLY_OFF, false},
	{1016, USUALLY_OFF, false},
	{1007, USUALLY_EITHER, false}, /* the wheel as cursor keys */
	{1034, USUALLY_EITHER, false}, /* the Meta key */
	{1047, ALTERNATE_SCREEN, false},
	{1048, USUALLY_EITHER, false}, /* saves and restores the cursor */
	{1049, ALTERNATE_SCREEN, false},
	{2004, USUALLY_OFF, false},    /* bracketed paste */
	{2026, USUALLY_OFF, false},    /* updates are held back */
	{2027, USUALLY_EITHER, false}, /* grapheme clusters */
	{2031, USUALLY_OFF, true},     /* changes of the colours */
	{2048, USUALLY_OFF, true},     /* changes of the size */
};

static const struct private_mode *find_mode(unsigned number)
{
	for (size_t i = 0; i < ARRAY_LENGTH(private_modes); i++)
		if (private_modes[i].number == number)
			return &private_modes[i];
	return NULL;
}

static uint64_t bit_of(const struct private_mode *mode)
{
	return UINT64_C(1) << (mode - private_modes);
}

enum sequence_verdict judge_private_mode(unsigned number, bool on)
{
	const struct private_mode *mode = find_mode(number);

	if (!mode)
		return SEQUENCE_DROP;
	return on && mode->reports ? SEQUENCE_QUERY : SEQUENCE_SILENT;
}

void screen_note_private_mode(struct screen_modes *modes, unsigned number, bool on)
{
	const struct private_mode *mode = find_mode(number);

	if (!mode || mode->usual == USUALLY_EITHER)
		return;
	if (mode->usual == ALTERNATE_SCREEN)
		modes->on_alternate_screen = on;
	else if (on == (mode->usual == USUALLY_ON))
		modes->changed &= ~bit_of(mode);
	else
		modes->changed |= bit_of(mode);
}

static void note_attributes(struct screen_modes *modes, const struct control_sequence *control,
			    const char *text)
{
	const bool resets = control->parameters[0] == 0;
	size_t used = strlen(modes->attributes);

	if (resets || used + 1 + strlen(text) >= sizeof(modes->attributes))
		used = 0;
	modes->attributes[used] = '\0';
	if (resets && control->count == 1)
		return;
	modes->used_attributes = true;
	if (used + 1 + strlen(text) < sizeof(modes->attributes))
		snprintf(modes->attributes + used, sizeof(modes->attributes) - used, "\033%s",
			 text);
}

static void note_kitty_keys(struct screen_modes *modes, char action, unsigned value)
{
	__auto_type keys = &modes->kitty_keys[modes->on_alternate_screen];

	if (action == '<') {
		keys->pushed -= MIN(keys->pushed, MAX(value, 1));
		return;
	}
	keys->flags = value;
	keys->pushed += action == '>';
	keys->was_set |= keys->pushed == 0;
}

void screen_note_control(struct screen_modes *modes, const struct control_sequence *control,
			 const char *text)
{
	const char *name = control->name;

	if (text_equal(name, "m"))
		note_attributes(modes, control, text);
	else if (text_equal(name, "r"))
		memcpy(modes->margins, control->parameters, sizeof(modes->margins));
	else if (text_equal(name, "h") || text_equal(name, "l"))
		modes->inserts = name[0] == 'h';
	else if (text_equal(name, " q"))
		modes->cursor_shape = control->parameters[0];
	else if (text_equal(name, ">m"))
		modes->other_keys = control->parameters[1];
	else if (name[1] == 'u' && name[0] != '?')
		note_kitty_keys(modes, name[0], control->parameters[0]);
}

void screen_note_escape(struct screen_modes *modes, const char *text)
{
	if (text[0] == '=' || text[0] == '>')
		modes->application_keypad = text[0] == '=';
	if (text[0] == '(')
		modes->draws_lines = text[1] == '0';
	modes->used_character_sets |= modes->draws_lines;
	modes->used_links |= text_starts(text, "]8;");
	modes->used_images |= text_starts(text, "_G");
	modes->has_set_title |= text_starts(text, "]0;") || text_starts(text, "]2;");
}

bool screen_hides_cursor(const struct screen_modes *modes)
{
	return modes->changed & bit_of(find_mode(VISIBLE_CURSOR));
}

static bool has_margins(const struct screen_modes *modes)
{
	return modes->margins[0] || modes->margins[1];
}

void screen_put_margins(const struct screen_modes *modes, struct wire_writer *out)
{
	if (has_margins(modes))
		wire_print(out, "\033[%.0u;%.0ur", modes->margins[0], modes->margins[1]);
}

void screen_frame(const struct screen_modes *modes, struct say_frame *out)
{
	snprintf(out->before, sizeof(out->before), "%s%s%s",
		 modes->used_attributes ? PLAIN_ATTRIBUTES : "",
		 modes->used_character_sets ? PLAIN_CHARACTERS : "",
		 modes->used_links ? END_OF_LINK : "");
	snprintf(out->after, sizeof(out->after), "%s%s%s", modes->attributes,
		 modes->draws_lines ? "\033(0" : "", modes->shifted_out ? "\016" : "");
}

static void put_private_modes(const struct screen_modes *modes, bool as_usual,
			      struct wire_writer *out)
{
	for (size_t i = 0; i < ARRAY_LENGTH(private_modes); i++) {
		const struct private_mode *mode = &private_modes[i];

		if (modes->changed & bit_of(mode))
			wire_print(out, "\033[?%u%c", mode->number,
				   as_usual == (mode->usual == USUALLY_ON) ? 'h' : 'l');
	}
}

static void undo_kitty_keys(const struct screen_modes *modes, struct wire_writer *out)
{
	const __auto_type keys = &modes->kitty_keys[modes->on_alternate_screen];

	if (keys->pushed)
		wire_print(out, "\033[<%uu", keys->pushed);
	if (keys->was_set)
		wire_print(out, "\033[=0u");
}

void screen_suspend(const struct screen_modes *modes, struct wire_writer *out)
{
	struct say_frame frame;

	screen_frame(modes, &frame);
	put_private_modes(modes, true, out);
	undo_kitty_keys(modes, out);
	wire_print(out, "%s%s%s%s%s", modes->inserts ? "\033[4l" : "",
		   modes->application_keypad ? "\033>" : "", modes->cursor_shape ? "\033[0 q" : "",
		   modes->other_keys ? "\033[>4m" : "", frame.before);
}

void screen_resume(const struct screen_modes *modes, struct wire_writer *out)
{
	const __auto_type keys = &modes->kitty_keys[modes->on_alternate_screen];
	struct say_frame frame;

	screen_frame(modes, &frame);
	put_private_modes(modes, false, out);
	if (keys->pushed || keys->was_set)
		wire_print(out, "\033[%c%uu", keys->pushed ? '>' : '=', keys->flags);
	if (modes->cursor_shape)
		wire_print(out, "\033[%u q", modes->cursor_shape);
	if (modes->other_keys)
		wire_print(out, "\033[>4;%um", modes->other_keys);
	wire_print(out, "%s%s%s", modes->inserts ? "\033[4h" : "",
		   modes->application_keypad ? "\033=" : "", frame.after);
}

void screen_forget_input(struct screen_modes *modes)
{
	for (size_t i = 0; i < ARRAY_LENGTH(private_modes); i++)
		if (private_modes[i].reports)
			modes->changed &= ~bit_of(&private_modes[i]);
	modes->other_keys = 0;
	memset(&modes->kitty_keys[modes->on_alternate_screen], 0, sizeof(modes->kitty_keys[0]));
}

/* Leaving the alternate screen restores the attributes that were saved, so those come last. */
void screen_reset(struct screen_modes *modes, struct wire_writer *out)
{
	if (modes->on_alternate_screen) {
		undo_kitty_keys(modes, out);
		wire_print(out, "\033[?1049l");
		modes->on_alternate_screen = false;
	}
	/* Setting the margins moves the cursor. */
	if (has_margins(modes))
		wire_print(out, "\0337\033[r\0338");
	screen_suspend(modes, out);
	*modes = (struct screen_modes){0};
}
