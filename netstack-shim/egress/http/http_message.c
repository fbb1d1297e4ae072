#include "netstack-shim/egress/http/http_message.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "netstack-shim/egress/core/wipe.h"

enum {
	TEXT_GRAIN = 4096,
};

const char *http_message_find(const struct http_message *message, const char *name)
{
	for (size_t i = 0; i < message->field_count; i++)
		if (http_name_is(message->fields[i].name, name))
			return message->fields[i].value;
	return NULL;
}

size_t http_message_count(const struct http_message *message, const char *name)
{
	size_t count = 0;

	for (size_t i = 0; i < message->field_count; i++)
		count += http_name_is(message->fields[i].name, name);
	return count;
}

bool http_message_says(const struct http_message *message, const char *name, const char *value)
{
	const char *found = http_message_find(message, name);

	return found && strcasecmp(found, value) == 0 && http_message_count(message, name) == 1;
}

/* Whether some field of that name lists the token. */
static bool lists(const struct http_message *message, const char *name, const char *token)
{
	for (size_t i = 0; i < message->field_count; i++) {
		if (strcasecmp(message->fields[i].name, name) != 0)
			continue;
		for (const char *at = message->fields[i].value; *at; at += strspn(at, ", \t")) {
			const size_t size = strcspn(at, ", \t");

			if (size == strlen(token) && strncasecmp(at, token, size) == 0)
				return true;
			at += size;
		}
	}
	return false;
}

/* The reader caps a head at 80 KiB. */
static void append(struct http_message *message, const void *bytes, size_t size)
{
	const size_t needed = message->text_size + size + 1;

	message->text = must_have(wipe_realloc(message->text, (needed | (TEXT_GRAIN - 1)) + 1));
	memcpy(message->text + message->text_size, bytes, size);
	message->text_size += size;
	message->text[message->text_size] = '\0';
}

static const char *on_text(void *self, enum http_part part, bool begins, struct span piece)
{
	struct http_message *message = self;

	if (begins && part == HTTP_PART_NAME && message->text_count == 2 * HTTP_MOST_FIELDS)
		return "too many header fields";
	if (begins) {
		append(message, "", 1);
		message->text_count++;
	}
	append(message, piece.bytes, piece.size);
	return NULL;
}

static void index_fields(struct http_message *message)
{
	append(message, "", 0);
	message->first = message->text;

	char *next = strchr(message->first, '\0') + 1;

	for (; message->field_count < message->text_count / 2; message->field_count++) {
		char *value = strchr(next, '\0') + 1;
		char *end = strchr(value, '\0');

		message->fields[message->field_count] = (struct http_field){next, value};
		next = end + 1;
		while (end > value && isblank((unsigned char)end[-1]))
			*--end = '\0';
	}
}

static void end_head(struct http_message *message)
{
	index_fields(message);
	message->has_head = true;
	message->length = http_message_find(message, "Content-Length");
	message->asks_upgrade = lists(message, "Connection", "upgrade");
	message->keeps_connection = message->reader.line.minor == 1 &&
				    !message->reader.runs_to_end &&
				    !lists(message, "Connection", "close");
}

void http_message_free(struct http_message *message)
{
	wipe_free(message->text);
	/* The reader may hold the start of a field that echoes a secret. */
	explicit_bzero(message, sizeof(*message));
}

void http_message_begin(struct http_message *message, enum http_kind kind)
{
	http_message_free(message);
	http_reader_begin(&message->reader, kind, (struct http_listener){on_text, message});
}

enum http_step http_message_read(struct http_message *message, struct span *input)
{
	const enum http_step step = http_reader_read(&message->reader, input);

	if (step == HTTP_STEP_HEAD)
		end_head(message);
	return step;
}
