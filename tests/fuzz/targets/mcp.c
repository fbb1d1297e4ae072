/* An MCP client's bytes, through the parser and the methods. No call begins, so nothing runs. */
#include <sys/param.h>

#include "mcp/methods.h"
#include "tests/fuzz/target.h"

static void serve(const char *bytes, size_t size, size_t piece, struct outbox *outbox)
{
	struct session session = {.outbox = outbox, .queue = queue_new("none", 1, outbox)};
	struct parser *parser = parser_new(methods_take_line, &session);

	for (size_t at = 0; at < size;)
		at += parser_feed(parser, bytes + at, MIN(piece, size - at));
	parser_feed(parser, "\n", 1);
	queue_shut_down(session.queue);
	methods_finish(&session);
	REQUIRE(queue_has_shut_down(session.queue) && outbox->batched == 0);
	parser_free(parser);
	queue_free(session.queue);
}

static void check_message(void *self, const struct message *message)
{
	const json_t *body = message->body;
	const json_t *id = json_object_get(body, "id");
	const bool is_result = json_is_object(json_object_get(body, "result"));

	REQUIRE(json_is_string(json_object_get(body, "jsonrpc")));
	REQUIRE(is_result + json_is_object(json_object_get(body, "error")) +
			json_is_string(json_object_get(body, "method")) ==
		1);
	REQUIRE(message->id || (!is_result && (!id || json_is_null(id))));
	*(bool *)self = true;
}

static void check_line(void *self, const struct line *line)
{
	REQUIRE(line->fault == LINE_SOUND && line->count > 0);
	for (size_t i = 0; i < line->count; i++)
		check_message(self, &line->messages[i]);
}

/* jansson is the judge of what the id is, wherever it can read the line. */
static void check_id(const char *bytes, size_t size, const struct wire_writer *replies)
{
	const size_t flags = JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES;
	json_auto_t *request =
		memchr(bytes, '\0', size) ? NULL : json_loadb(bytes, size, flags, NULL);
	const json_t *id = json_object_get(request, "id");

	if (memchr(bytes, '\n', size) || size > LONGEST_ID / 6 || !parser_is_id(id) ||
	    json_object_get(request, "result") || json_object_get(request, "error"))
		return;
	REQUIRE(replies->size > 0);

	const uint8_t *end = memrchr(replies->data, '\n', replies->size - 1);
	const uint8_t *last = end ? end + 1 : replies->data;
	json_auto_t *reply = json_loadb(
		(const char *)last, replies->size - (size_t)(last - replies->data), flags, NULL);

	REQUIRE(json_equal(id, json_object_get(reply, "id")));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct outbox whole = {0};
	struct outbox cut = {0};
	bool has_replied = false;
	struct parser *checker = parser_new(check_line, &has_replied);

	serve((const char *)data, size, SIZE_MAX, &whole);
	serve((const char *)data, size, 1 + size % 7, &cut);

	const struct wire_writer *lines = &whole.lines;

	REQUIRE(lines->size == cut.lines.size &&
		(lines->size == 0 || memcmp(lines->data, cut.lines.data, lines->size) == 0));
	for (size_t at = 0; at < lines->size;)
		at += parser_feed(checker, (const char *)lines->data + at, lines->size - at);
	REQUIRE(has_replied == (lines->size > 0));
	check_id((const char *)data, size, lines);
	parser_free(checker);
	wire_writer_free(&whole.lines);
	wire_writer_free(&cut.lines);
	return 0;
}
