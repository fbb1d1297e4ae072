#include "cli/ci_escape.h"

#include <ctype.h>
#include <string.h>

static bool ends_with(const struct defuser *defuser, const char *text)
{
	return memcmp(defuser->recent + sizeof(defuser->recent) - strlen(text), text,
		      strlen(text)) == 0;
}

static bool completes_command(const struct defuser *defuser, uint8_t byte)
{
	if (byte == ':')
		return defuser->after_colon || ends_with(defuser, "section_start") ||
		       ends_with(defuser, "section_end");
	return byte == '[' && defuser->in_marker;
}

static void take_visible(struct defuser *defuser, uint8_t byte)
{
	defuser->after_colon = byte == ':' && !defuser->in_line;
	defuser->in_marker =
		byte == '#' ? ends_with(defuser, "#") : defuser->in_marker && isalpha(byte);
	defuser->in_line |= byte != ' ';
	memmove(defuser->recent, defuser->recent + 1, sizeof(defuser->recent) - 1);
	defuser->recent[sizeof(defuser->recent) - 1] = (char)byte;
}

void defuse(struct defuser *defuser, const uint8_t *bytes, size_t size, struct wire_writer *out)
{
	size_t copied = 0;

	for (size_t i = 0; i < size; i++) {
		if (completes_command(defuser, bytes[i])) {
			wire_put_raw(out, bytes + copied, i - copied);
			wire_put_u8(out, '\\');
			copied = i;
		}
		if (bytes[i] == '\n' || bytes[i] == '\r')
			*defuser = (struct defuser){0};
		else if (bytes[i] >= ' ' && bytes[i] <= '~')
			take_visible(defuser, bytes[i]);
	}
	wire_put_raw(out, bytes + copied, size - copied);
}

bool defuser_is_primed(const struct defuser *defuser)
{
	return defuser->after_colon || defuser->in_marker || ends_with(defuser, "#") ||
	       memmem(defuser->recent, sizeof(defuser->recent), "section_", strlen("section_"));
}

void defuse_end_line(struct defuser *defuser, struct wire_writer *out)
{
	if (defuser->in_line)
		defuse(defuser, (const uint8_t *)"\n", 1, out);
}
