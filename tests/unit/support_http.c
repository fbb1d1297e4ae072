#include "tests/unit/support_http.h"

#include "base/text.h"
#include "base/wire.h"
#include "netstack-shim/egress/http/http_message.h"

static void put_bytes(struct wire_writer *out, struct span bytes)
{
	for (size_t i = 0; i < bytes.size; i++)
		wire_put_u8(out, bytes.bytes[i] ? bytes.bytes[i] : '?');
}

static void put_head(struct wire_writer *out, const struct http_message *message)
{
	const struct start_line *line = &message->reader.line;

	if (line->is_reply)
		wire_print(out, "%u", line->status);
	wire_print(out, "%s %s", line->verb, message->first);
	for (size_t i = 0; i < message->field_count; i++)
		wire_print(out, " [%s=%s]", message->fields[i].name, message->fields[i].value);
	wire_print(out, "%s <", message->keeps_connection ? "" : " closes");
}

char *http_transcript(enum http_kind kind, struct span input, size_t piece)
{
	struct http_message message = {0};
	enum http_step step = HTTP_STEP_MORE;
	scoped_writer out = {0};

	http_message_begin(&message, kind);
	while (step < HTTP_STEP_END) {
		struct span part = span_take(&(struct span){input.bytes, input.size}, piece);

		step = http_message_read(&message, &part);
		span_take(&input, (size_t)(part.bytes - input.bytes));
		if (step == HTTP_STEP_HEAD)
			put_head(&out, &message);
		if (step == HTTP_STEP_BODY)
			put_bytes(&out, message.reader.body);
	}
	http_message_free(&message);
	wire_print(&out, "%s", step == HTTP_STEP_END ? ">" : "refused");
	if (step == HTTP_STEP_END)
		put_bytes(&out, input);
	wire_put_u8(&out, '\0');
	return text_copy(must_have(out.data));
}
