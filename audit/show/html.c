/*
 * A story as a page that needs no other file. The log's text is only in its JSON, which page.js
 * puts into text nodes. The page's policy allows just its own script and style, by their hashes.
 */
#include <string.h>

#include "audit/show/show.h"

#define EMBED(name, path)                                                 \
	__asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n" \
		".byte 0\n"                                               \
		".popsection\n");                                         \
	extern const char name[] __attribute__((visibility("hidden")))

EMBED(page_markup, "audit/show/page.html");
EMBED(page_style, "audit/show/page.css");
EMBED(page_script, "audit/show/page.js");

static void put_hash(const char *text, FILE *out)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	const struct sha256 digest = sha256_of(text, strlen(text), "", 0);

	fputs("'sha256-", out);
	for (size_t bit = 0; bit < 8 * sizeof(digest.bytes); bit += 6) {
		const size_t next = bit / 8 + 1;
		const unsigned pair = digest.bytes[bit / 8] << 8 |
				      (next < sizeof(digest.bytes) ? digest.bytes[next] : 0);

		fputc(digits[pair >> (10 - bit % 8) & 63], out);
	}
	fputs("='", out);
}

static void put_part(const struct story *story, const char *name, FILE *out)
{
	if (text_starts(name, "style}}"))
		fputs(page_style, out);
	else if (text_starts(name, "script}}"))
		fputs(page_script, out);
	else if (text_starts(name, "style-hash}}"))
		put_hash(page_style, out);
	else if (text_starts(name, "script-hash}}"))
		put_hash(page_script, out);
	else
		show_json(story, out);
}

void show_html(const struct story *story, FILE *out)
{
	const char *rest = page_markup;

	for (const char *gap; (gap = strstr(rest, "{{")); rest = strstr(gap, "}}") + strlen("}}")) {
		fwrite(rest, 1, (size_t)(gap - rest), out);
		put_part(story, gap + strlen("{{"), out);
	}
	fputs(rest, out);
}
