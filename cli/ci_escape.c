#include "cli/ci_escape.h"

#include <ctype.h>
#include <string.h>

static bool ends_with(const struct ci_escaper *escaper, const char *text)
{
	return memcmp(escaper->recent + sizeof(escaper->recent) - strlen(text), text,
		      strlen(text)) == 0;
}

static bool completes_command(const struct ci_escaper *escaper, uint8_t byte)
{
	if (byte == ':')
		return escaper->after_colon || ends_with(escaper, "section_start") ||
		       ends_with(escaper, "section_end");
	return byte == '[' && escaper->in_marker;
}

static void take_visible(struct ci_escaper *escaper, uint8_t byte)
{
	escaper->after_colon = byte == ':' && !escaper->in_line;
	escaper->in_marker =
		byte == '#' ? ends_with(escaper, "#") : escaper->in_marker && isalpha(byte);
	escaper->in_line |= byte != ' ';
	memmove(escaper->recent, escaper->recent + 1, sizeof(escaper->recent) - 1);
	escaper->recent[sizeof(escaper->recent) - 1] = (char)byte;
}

void ci_escape(struct ci_escaper *escaper, const uint8_t *bytes, size_t size,
	       struct wire_writer *out)
{
	size_t copied = 0;

	for (size_t i = 0; i < size; i++) {
		if (completes_command(escaper, bytes[i])) {
			wire_put_raw(out, bytes + copied, i - copied);
			wire_put_u8(out, '\\');
			copied = i;
		}
		if (bytes[i] == '\n' || bytes[i] == '\r')
			*escaper = (struct ci_escaper){0};
		else if (bytes[i] >= ' ' && bytes[i] <= '~')
			take_visible(escaper, bytes[i]);
	}
	wire_put_raw(out, bytes + copied, size - copied);
}

bool ci_escaper_is_in_command(const struct ci_escaper *escaper)
{
	return escaper->after_colon || escaper->in_marker || ends_with(escaper, "#") ||
	       memmem(escaper->recent, sizeof(escaper->recent), "section_", strlen("section_"));
}

void ci_escape_end_line(struct ci_escaper *escaper, struct wire_writer *out)
{
	if (escaper->in_line)
		ci_escape(escaper, (const uint8_t *)"\n", 1, out);
}
