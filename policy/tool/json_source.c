#include "policy/tool/json_source.h"

#include <errno.h>
#include <jansson.h>
#include <string.h>

#include "base/scoped.h"
#include "base/text.h"

#define UTF8_MARK "\xef\xbb\xbf"

/* What is not ASCII in JSON lies in a string, so UTF-16 can become escapes unit by unit. */
static void put_as_utf8(const char *bytes, size_t size, struct wire_writer *out)
{
	const uint8_t *units = (const uint8_t *)bytes;
	const bool is_big = text_starts(bytes, "\xfe\xff");

	if (size % 2 != 0 || (!is_big && !text_starts(bytes, "\xff\xfe"))) {
		const size_t mark = text_starts(bytes, UTF8_MARK) ? strlen(UTF8_MARK) : 0;

		wire_put_raw(out, bytes + mark, size - mark);
		return;
	}
	for (size_t i = 2; i < size; i += 2) {
		const unsigned unit = (unsigned)units[i + !is_big] << 8 | units[i + is_big];

		if (unit < 0x80)
			wire_put_u8(out, (uint8_t)unit);
		else
			wire_print(out, "\\u%04x", unit);
	}
}

static void put_string(const json_t *string, struct wire_writer *out)
{
	const uint8_t *at = (const uint8_t *)json_string_value(string);
	const uint8_t *end = at + json_string_length(string);

	wire_put_u8(out, '"');
	while (at < end) {
		const int more = (*at >= 0xc0) + (*at >= 0xe0) + (*at >= 0xf0);
		unsigned point = *at++ & (0x7fU >> more);

		for (int i = 0; i < more; i++)
			point = point << 6 | (*at++ & 0x3fU);
		wire_print(out, "\\U%08x", point);
	}
	wire_put_u8(out, '"');
}

/* Returns the end of the string. An explicit key may be long, and have its colon on another line.
 */
static const char *convert_string(const char *start, struct wire_writer *out)
{
	const char *end = start + 1;

	while (*end != '"')
		end += *end == '\\' ? 2 : 1;
	end++;

	json_t *string = must_have(
		json_loadb(start, (size_t)(end - start), JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL));

	if (end[strspn(end, " \t\r\n")] == ':')
		wire_print(out, "? ");
	put_string(string, out);
	json_decref(string);
	return end;
}

/* 100, 100.0 and 1e2 are one number, but an option takes only the first. */
static const char *convert_number(const char *start, struct wire_writer *out)
{
	const size_t size = strspn(start, "0123456789+-.eE");

	if (strspn(start, "0123456789") == size) {
		wire_put_raw(out, start, size);
		return start + size;
	}

	scoped_free char *text = text_format("%.9f", strtod(start, NULL));
	size_t kept = strlen(text);

	while (text[kept - 1] == '0')
		kept--;
	wire_put_raw(out, text, kept - (text[kept - 1] == '.'));
	return start + size;
}

/* A number further down is a variable's value or the like, whose spelling counts. */
static void convert(const char *at, struct wire_writer *out)
{
	for (int depth = 0; *at;) {
		depth += (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
		if (*at == '"') {
			at = convert_string(at, out);
		} else if (depth == 1 && *at >= '0' && *at <= '9') {
			at = convert_number(at, out);
		} else {
			wire_put_u8(out, *at == '\t' ? ' ' : (uint8_t)*at);
			at++;
		}
	}
}

int json_source_to_yaml(const char *path, const char *bytes, size_t size, struct wire_writer *out,
			struct problem *problem)
{
	scoped_writer text = {0};
	json_error_t error;

	put_as_utf8(bytes, size, &text);
	wire_put_u8(&text, '\0');

	json_t *document = json_loadb(must_have(text.failed ? NULL : text.data), text.size - 1,
				      JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, &error);

	if (!document && text_starts(error.text, "invalid Unicode"))
		return problem_set(
			problem, -EINVAL,
			"%s:%d: a string holds half of a surrogate pair; remove it or add "
			"the other half",
			path, error.line);
	if (json_is_object(document))
		convert((const char *)text.data, out);
	else
		wire_put_raw(out, bytes, size);
	json_decref(document);
	/* The parser needs a buffer even for an empty file. */
	wire_put_u8(out, '\0');
	out->size--;
	return out->failed ? problem_set(problem, -ENOMEM, "out of memory") : 0;
}
