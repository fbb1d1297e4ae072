#include "mcp/outbox.h"

#include <string.h>

#include "base/scoped.h"
#include "base/text.h"

struct batch {
	struct outbox *outbox;
	struct wire_writer replies; /* each with a comma before it */
	size_t awaited;
};

json_t *outbox_server_info(void)
{
	return json_pack("{s:s, s:s}", "name", "cordon", "version", CORDON_VERSION);
}

/* Takes `members`, an object that is not empty. */
static void put_message(struct wire_writer *out, const char *id_text, json_t *members)
{
	scoped_free char *text = must_have(json_dumps(members, JSON_COMPACT));

	json_decref(members);
	wire_print(out, "{\"jsonrpc\":\"2.0\",");
	if (id_text)
		wire_print(out, "\"id\":%s,", id_text);
	wire_put_raw(out, text + 1, strlen(text + 1));
	must_have(out->failed ? NULL : out);
}

static void put_line(struct outbox *outbox, const char *id_text, json_t *members)
{
	put_message(&outbox->lines, id_text, members);
	wire_put_u8(&outbox->lines, '\n');
}

void outbox_notify(struct outbox *outbox, const char *method, json_t *parameters)
{
	put_line(outbox, NULL, json_pack("{s:s, s:o}", "method", method, "params", parameters));
}

struct batch *batch_open(struct outbox *outbox)
{
	struct batch *batch = must_have(malloc(sizeof(*batch)));

	*batch = (struct batch){.outbox = outbox, .awaited = 1};
	return batch;
}

/* JSON-RPC has no empty array of replies. */
void batch_close(struct batch *batch)
{
	struct outbox *outbox = batch->outbox;

	if (--batch->awaited > 0)
		return;
	if (batch->replies.size > 0) {
		batch->replies.data[0] = '[';
		wire_put_raw(&outbox->lines, batch->replies.data, batch->replies.size);
		wire_print(&outbox->lines, "]\n");
	}
	outbox->batched -= batch->replies.size;
	wire_writer_free(&batch->replies);
	free(batch);
}

struct reply reply_open(struct outbox *outbox, struct batch *batch, const char *id_text)
{
	if (batch)
		batch->awaited++;
	return (struct reply){outbox, batch, text_copy_optional(id_text), false};
}

void reply_drop(struct reply *reply)
{
	if (reply->batch)
		batch_close(reply->batch);
	free(reply->id_text);
	*reply = (struct reply){0};
}

static void send_reply(struct reply *reply, json_t *members)
{
	if (reply->batch) {
		struct wire_writer *replies = &reply->batch->replies;
		const size_t before = replies->size;

		wire_put_u8(replies, ',');
		put_message(replies, reply->id_text, members);
		reply->outbox->batched += replies->size - before;
	} else {
		put_line(reply->outbox, reply->id_text, members);
	}
	reply_drop(reply);
}

void reply_result(struct reply *reply, json_t *result)
{
	if (reply->is_stateless) {
		json_auto_t *marks =
			json_pack("{s:s, s:{s:o}}", "resultType", "complete", "_meta",
				  "io.modelcontextprotocol/serverInfo", outbox_server_info());

		json_object_update_recursive(result, marks);
	}
	send_reply(reply, json_pack("{s:o}", "result", result));
}

void reply_error(struct reply *reply, int code, const char *message, json_t *data)
{
	send_reply(reply, json_pack("{s:{s:i, s:s, s:o*}}", "error", "code", code, "message",
				    message, "data", data));
}
