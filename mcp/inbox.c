#include "mcp/inbox.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"

enum {
	LONGEST_MESSAGE = 16 << 20,
	MOST_WAITING = 64,
};

static bool has_id(const json_t *message, const json_t *id)
{
	return json_equal(json_object_get(message, "id"), id);
}

static void cancel(struct inbox *inbox, const json_t *id)
{
	inbox->is_cancelled |= has_id(inbox->current, id);
	for (size_t i = json_array_size(inbox->waiting); i-- > 0;)
		if (has_id(json_array_get(inbox->waiting, i), id))
			json_array_remove(inbox->waiting, i);
}

static void end_line(struct inbox *inbox)
{
	const size_t size = inbox->line.size;

	if (size == 0)
		return;

	json_auto_t *message = size > LONGEST_MESSAGE ? NULL
						      : json_loadb((const char *)inbox->line.data,
								   size, JSON_ALLOW_NUL, NULL);
	const char *method = json_string_value(json_object_get(message, "method"));

	inbox->line.size = 0;
	if (method && text_equal(method, "notifications/cancelled"))
		cancel(inbox, json_object_get(json_object_get(message, "params"), "requestId"));
	else
		json_array_append(inbox->waiting, message ? message : json_null());
}

/* Past the limit, the rest of a line is dropped. */
void inbox_read(struct inbox *inbox)
{
	struct wire_writer *line = &inbox->line;
	char bytes[65536];
	const ssize_t size = TEMP_FAILURE_RETRY(read(STDIN_FILENO, bytes, sizeof(bytes)));

	for (ssize_t i = 0; i < size; i++) {
		if (bytes[i] == '\n')
			end_line(inbox);
		else if (line->size <= LONGEST_MESSAGE &&
			 (line->size > 0 || !strchr(" \r\t", bytes[i])))
			wire_put_u8(line, (uint8_t)bytes[i]);
	}
	inbox->has_ended = size <= 0;
	if (inbox->has_ended)
		end_line(inbox);
}

int inbox_descriptor(const struct inbox *inbox)
{
	return inbox->has_ended || json_array_size(inbox->waiting) >= MOST_WAITING ? -1
										   : STDIN_FILENO;
}

const json_t *inbox_next(struct inbox *inbox)
{
	if (!inbox->waiting)
		inbox->waiting = json_array();
	while (json_array_size(inbox->waiting) == 0 && !inbox->has_ended)
		inbox_read(inbox);
	json_decref(inbox->current);
	inbox->current = json_incref(json_array_get(inbox->waiting, 0));
	inbox->is_cancelled = false;
	json_array_remove(inbox->waiting, 0);
	return inbox->current;
}

void inbox_free(struct inbox *inbox)
{
	wire_writer_free(&inbox->line);
	json_decref(inbox->waiting);
	json_decref(inbox->current);
}
