/* The names are those of xterm's "Control Sequences", and of kitty's protocol extensions. */
#include "launcher/terminal/sequence_rules.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/scoped.h"
#include "base/text.h"

#define DIGITS "0123456789"
#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
#define BASE64 LETTERS DIGITS "+/="

enum {
	ANY = -1,
	MOST_VALUE = 1 << 24,
	MOST_TEXT = 4096,
};

static const struct {
	const char *name; /* a pattern of fnmatch(3) */
	int first;	  /* parameter */
	enum sequence_verdict verdict;
} controls[] = {
	/* Moving, erasing, scrolling, tab stops, margins and attributes. */
	{"[@ABCDEFGHIJKLMPSTXZ`abdefgmrsu]", ANY, SEQUENCE_SILENT},
	{"[?][JK]", ANY, SEQUENCE_SILENT},
	{" [@A]", ANY, SEQUENCE_SILENT},
	{"$[rtvxz]", ANY, SEQUENCE_SILENT},
	{" q", ANY, SEQUENCE_SILENT}, /* the cursor's shape */
	{"!p", ANY, SEQUENCE_SILENT}, /* a soft reset */
	{"[hl]", 4, SEQUENCE_SILENT}, /* insert mode */
	{"t", 22, SEQUENCE_SILENT},   /* save and restore the title */
	{"t", 23, SEQUENCE_SILENT},
	{"t", 14, SEQUENCE_QUERY}, /* the size of the text area and of a cell */
	{"t", 16, SEQUENCE_QUERY},
	{"t", 18, SEQUENCE_QUERY},
	{"n", 5, SEQUENCE_QUERY}, /* status, the cursor's position, dark or light colours */
	{"n", 6, SEQUENCE_QUERY},
	{"[?]n", 6, SEQUENCE_QUERY},
	{"[?]n", 996, SEQUENCE_QUERY},
	{"c", 0, SEQUENCE_QUERY}, /* device attributes and version */
	{">[cq]", 0, SEQUENCE_QUERY},
	{"$p", ANY, SEQUENCE_QUERY}, /* whether a mode is set */
	{"[?]$p", ANY, SEQUENCE_QUERY},
	{"[?]S", ANY, SEQUENCE_QUERY}, /* the limits of sixel images */
	{"[>?]m", 4, SEQUENCE_QUERY},  /* xterm's and kitty's ways to report more keys */
	{"[<=>?]u", ANY, SEQUENCE_QUERY},
};

static bool consists_of(const char *text, const char *set)
{
	return text[strspn(text, set)] == '\0';
}

bool control_sequence_parse(const char *text, struct control_sequence *out)
{
	const size_t prefix = strspn(text, "<=>?");
	const char *rest = text + prefix + strspn(text + prefix, DIGITS ";:");

	*out = (struct control_sequence){.count = 1};
	if (prefix > 1 || strlen(rest) > 2)
		return false;
	memcpy(mempcpy(out->name, text, prefix), rest, strlen(rest) + 1);
	for (text += prefix; text < rest; text++) {
		unsigned *value = &out->parameters[out->count - 1];

		if (*text >= '0' && *text <= '9')
			*value = *value * 10 + (unsigned)(*text - '0');
		else
			out->count++;
		/* A terminal's own arithmetic could wrap around to another number. */
		if (*value > MOST_VALUE || out->count > MOST_PARAMETERS)
			return false;
	}
	return true;
}

enum sequence_verdict judge_control(const struct control_sequence *control)
{
	/* Each parameter of these is a mode of its own. */
	if (control->count > 1 && strpbrk(control->name, "hln"))
		return SEQUENCE_DROP;
	for (size_t i = 0; i < ARRAY_LENGTH(controls); i++)
		if (fnmatch(controls[i].name, control->name, 0) == 0 &&
		    (controls[i].first == ANY || controls[i].first == (int)control->parameters[0]))
			return controls[i].verdict;
	return SEQUENCE_DROP;
}

/* The cursor, the keypad, a reset, a visual bell; and ASCII or line drawing as a character set. */
enum sequence_verdict judge_escape(const char *text)
{
	return fnmatch("[78=>DEHMcg]", text, 0) == 0 || fnmatch("[()][0B]", text, 0) == 0
		       ? SEQUENCE_SILENT
		       : SEQUENCE_DROP;
}

/* What follows `prefix` in `text`, or NULL. */
static const char *after(const char *text, const char *prefix)
{
	return text_starts(text, prefix) ? text + strlen(prefix) : NULL;
}

/* A click hands the address to a program of the host's, which its scheme chooses. */
static bool is_plain_link(const char *text)
{
	const char *address = strchr(text, ';');

	return address && (!*++address || after(address, "https://") || after(address, "http://") ||
			   after(address, "file://") || after(address, "mailto:"));
}

/* "4;1;?;2;?" asks for colours of the palette, and "11;?" for the background. */
static bool asks_for_colours(const char *text)
{
	if (!after(text, "4;"))
		return fnmatch("1[012];[?]", text, 0) == 0;
	for (text++; *text == ';'; text += strlen(";?")) {
		const size_t digits = strspn(++text, DIGITS);

		text += digits;
		if (digits == 0 || !after(text, ";?"))
			return false;
	}
	return !*text;
}

static bool sets_clipboard(const char *text)
{
	const char *targets = after(text, "52;");
	const char *data = targets ? after(targets + strspn(targets, "cpqs01234567"), ";") : NULL;

	return data && consists_of(data, BASE64);
}

static enum sequence_verdict judge_command(const char *text, bool may_set_clipboard)
{
	if (sets_clipboard(text))
		return may_set_clipboard ? SEQUENCE_SILENT : SEQUENCE_DROP;
	if (strlen(text) > MOST_TEXT)
		return SEQUENCE_DROP;
	/* Titles, marks around a prompt, hyperlinks. */
	if (fnmatch("[012];*", text, 0) == 0 || fnmatch("133;[ABCD]", text, 0) == 0 ||
	    (after(text, "133;D;") && consists_of(after(text, "133;D;"), DIGITS)) ||
	    (after(text, "8;") && is_plain_link(after(text, "8;"))))
		return SEQUENCE_SILENT;
	return asks_for_colours(text) ? SEQUENCE_QUERY : SEQUENCE_DROP;
}

/* Some terminals repeat a request that they do not know, so none may hold text of the guest's. */
static enum sequence_verdict judge_device_string(const char *text)
{
	const char *capabilities = after(text, "+q");

	if (text[strspn(text, DIGITS ";")] == 'q') /* a sixel image */
		return SEQUENCE_SILENT;
	if (text_equal(text, "$qm") || text_equal(text, "$q q") ||
	    (capabilities && consists_of(capabilities, DIGITS "ABCDEFabcdef;")))
		return SEQUENCE_QUERY;
	return SEQUENCE_DROP;
}

/*
 * Of kitty's ways to send an image, all but `t=d` have the terminal read or remove a host's file.
 */
static bool is_inline_image(const char *text)
{
	while (*text && *text != ';') {
		if (!strchr(LETTERS, text[0]) || text[1] != '=')
			return false;

		const size_t length = strspn(text + 2, LETTERS DIGITS "-");

		if (text[0] == 't' && (length != 1 || text[2] != 'd'))
			return false;
		text += 2 + length;
		text += *text == ',';
	}
	return !*text || consists_of(text + 1, BASE64);
}

enum sequence_verdict judge_string(const char *text, bool may_set_clipboard)
{
	if (text[0] == ']')
		return judge_command(text + 1, may_set_clipboard);
	if (text[0] == 'P')
		return judge_device_string(text + 1);
	return after(text, "_G") && is_inline_image(text + 2) ? SEQUENCE_QUERY : SEQUENCE_DROP;
}
