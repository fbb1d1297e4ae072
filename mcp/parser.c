#include "mcp/parser.h"

#include <string.h>

#include "base/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define ID_KEY "\"id\""

/* How far the current line has come. It knows of strings and nesting, and checks nothing. */
struct scan {
	size_t size; /* with what was dropped for being past the limit */
	size_t values;
	size_t depth;
	size_t index;	    /* of the current message */
	size_t key_matched; /* how many bytes of ID_KEY have just come */
	size_t id_size;
	bool in_string;
	bool after_backslash;
	bool in_id;
};

struct parser {
	line_handler *handle;
	void *self;
	struct wire_writer bytes;
	struct scan scan;
	struct line line;
};

struct parser *parser_new(line_handler *handle, void *self)
{
	struct parser *parser = must_have(calloc(1, sizeof(*parser)));

	parser->handle = handle;
	parser->self = self;
	return parser;
}

void parser_free(struct parser *parser)
{
	wire_writer_free(&parser->bytes);
	free(parser);
}

bool parser_is_id(const json_t *value)
{
	const double number = json_number_value(value);

	/* Past 2^53 every double is a whole number. */
	if (json_is_real(value))
		return number > 0x1p53 || number < -0x1p53 || number == (double)(int64_t)number;
	return json_is_integer(value) ||
	       (json_is_string(value) && json_string_length(value) <= LONGEST_ID);
}

bool parser_same_id(const json_t *left, const json_t *right)
{
	if (json_is_number(left) && json_is_number(right) &&
	    json_typeof(left) != json_typeof(right))
		return json_number_value(left) == json_number_value(right);
	return json_equal(left, right);
}

static bool is_space(char byte)
{
	return byte == ' ' || byte == '\t' || byte == '\r';
}

/* `is_structural` if the byte lies between the members of the message, and in no string. */
static void scan_for_id(struct scan *scan, struct message *message, char byte, bool is_structural)
{
	if (scan->in_id && is_structural && (byte == ',' || byte == '}')) {
		scan->in_id = false;
	} else if (scan->in_id && (scan->in_string || scan->id_size > 0 || !is_space(byte))) {
		if (scan->id_size < LONGEST_ID)
			memcpy(message->id_text + scan->id_size, (char[]){byte, '\0'}, 2);
		else
			message->id_text[0] = '\0';
		scan->id_size++;
	} else if (is_structural && byte == ':' && scan->key_matched == strlen(ID_KEY)) {
		scan->in_id = true;
		scan->id_size = 0;
		message->id_text[0] = '\0';
	}
	if (is_structural && byte == '"')
		scan->key_matched = 1;
	else if (scan->in_string && scan->key_matched > 0 && byte == ID_KEY[scan->key_matched])
		scan->key_matched++;
	else if (!is_structural || !is_space(byte))
		scan->key_matched = 0;
}

static void scan_structure(struct scan *scan, struct line *line, char byte)
{
	if (byte == '[' && scan->values == 0)
		line->is_batch = true;
	if (byte == ',' && line->is_batch && scan->depth == 1)
		scan->index++;
	scan->values += byte == ',' || byte == '[' || byte == '{';
	scan->depth += byte == '[' || byte == '{';
	scan->depth -= (byte == ']' || byte == '}') && scan->depth > 0;
	scan->in_string = byte == '"';
}

static void scan_byte(struct scan *scan, struct line *line, char byte)
{
	const size_t message_depth = line->is_batch ? 2 : 1;

	if (scan->index < MOST_BATCHED) {
		struct message *message = &line->messages[scan->index];

		message->size++;
		scan_for_id(scan, message, byte, !scan->in_string && scan->depth == message_depth);
	}
	if (!scan->in_string) {
		scan_structure(scan, line, byte);
		return;
	}
	scan->in_string = scan->after_backslash || byte != '"';
	scan->after_backslash = !scan->after_backslash && byte == '\\';
}

/* The code of the \uXXXX that the text begins with, or 0. */
static unsigned escaped_code(const char *text, size_t size)
{
	char digits[5] = {0};

	if (size < strlen("\\uXXXX") || text[0] != '\\' || text[1] != 'u')
		return 0;
	memcpy(digits, text + 2, 4);
	return strspn(digits, "0123456789abcdefABCDEF") == 4 ? (unsigned)strtoul(digits, NULL, 16)
							     : 0;
}

/*
 * JSON allows half of a surrogate pair, which JavaScript writes for a string that was cut there.
 * jansson refuses it. Returns whether there was one.
 */
static bool replace_lone_surrogates(char *text, size_t size)
{
	const size_t length = strlen("\\uXXXX");
	bool found = false;

	for (size_t at = 0; at < size; at++) {
		if (text[at] != '\\')
			continue;

		const unsigned code = escaped_code(text + at, size - at);

		if (code >> 10 == 0xd800 >> 10 &&
		    escaped_code(text + at + length, size - at - length) >> 10 == 0xdc00 >> 10) {
			at += length;
		} else if (code >> 11 == 0xd800 >> 11) {
			memcpy(text + at + 2, (char[]){'f', 'f', 'f', 'd'}, 4);
			found = true;
		}
		at++;
	}
	return found;
}

/* JSON sets no bound to an integer, and jansson does. */
static json_t *load(const char *text, size_t size)
{
	const size_t flags = JSON_ALLOW_NUL | JSON_DECODE_ANY;
	json_error_t error = {0};

	/* jansson overlooks a NUL after a number. */
	if (memchr(text, '\0', size))
		return NULL;

	json_t *value = json_loadb(text, size, flags, &error);

	if (value || json_error_code(&error) != json_error_numeric_overflow)
		return value;
	return json_loadb(text, size, flags | JSON_DECODE_INT_AS_REAL, NULL);
}

/* The scan does not see a key that is spelled with escapes. */
static void recover_id_text(struct message *message)
{
	const json_t *id = json_object_get(message->body, "id");
	const size_t size = parser_is_id(id)
				    ? json_dumpb(id, message->id_text, LONGEST_ID, JSON_ENCODE_ANY)
				    : 0;

	message->id_text[size <= LONGEST_ID ? size : 0] = '\0';
}

static void read_id(struct message *message)
{
	char repaired[sizeof(message->id_text)];

	if (!message->id_text[0])
		recover_id_text(message);

	size_t size = strlen(message->id_text);

	while (size > 0 && is_space(message->id_text[size - 1]))
		message->id_text[--size] = '\0';
	replace_lone_surrogates(memcpy(repaired, message->id_text, size), size);

	json_auto_t *id = load(repaired, size);

	if (parser_is_id(id))
		message->id = json_incref(id);
	else
		message->id_text[0] = '\0';
}

static json_t *load_line(struct line *line, size_t count, char *text, size_t size)
{
	const size_t mark = strlen(BYTE_ORDER_MARK);
	char *next = text;

	for (struct message *each = line->messages; each < line->messages + count; each++) {
		each->has_lone_surrogate = replace_lone_surrogates(next, each->size);
		next += each->size;
	}
	return size >= mark && memcmp(text, BYTE_ORDER_MARK, mark) == 0
		       ? load(text + mark, size - mark)
		       : load(text, size);
}

static void end_line(struct parser *parser)
{
	const struct scan scan = parser->scan;
	struct line *line = &parser->line;
	const bool fits = scan.size <= LONGEST_LINE && scan.values <= MOST_VALUES &&
			  scan.index < MOST_BATCHED && !parser->bytes.failed;
	json_auto_t *value =
		fits ? load_line(line, scan.index + 1, (char *)parser->bytes.data, scan.size)
		     : NULL;

	wire_writer_free(&parser->bytes);
	line->fault = value ? LINE_SOUND : fits ? LINE_MALFORMED : LINE_TOO_LARGE;
	line->count = line->is_batch ? json_array_size(value) : 1;
	/* An id that the line ends in the middle of may be another request's. */
	if (scan.in_id)
		line->messages[0].id_text[0] = '\0';
	for (size_t i = 0; i < line->count; i++) {
		line->messages[i].body = line->is_batch ? json_array_get(value, i) : value;
		read_id(&line->messages[i]);
	}
	parser->handle(parser->self, line);
	for (size_t i = 0; i < MOST_BATCHED && i <= scan.index; i++) {
		json_decref(line->messages[i].id);
		line->messages[i] = (struct message){0};
	}
	line->is_batch = false;
	parser->scan = (struct scan){0};
}

size_t parser_feed(struct parser *parser, const char *bytes, size_t size)
{
	const char *newline = memchr(bytes, '\n', size);
	const char *end = newline ? newline : bytes + size;
	const char *first = bytes;

	while (parser->scan.size == 0 && first < end && is_space(*first))
		first++;
	for (const char *next = first; next < end; next++)
		scan_byte(&parser->scan, &parser->line, *next);
	parser->scan.size += (size_t)(end - first);
	if (parser->scan.size <= LONGEST_LINE)
		wire_put_raw(&parser->bytes, first, (size_t)(end - first));
	if (newline && parser->scan.size > 0)
		end_line(parser);
	return (size_t)(end - bytes) + (newline != NULL);
}
