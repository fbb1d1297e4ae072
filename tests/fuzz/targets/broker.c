/*
 * The broker's parsers. The first byte is the size of the pieces in which the rest arrives, and
 * that is read as a request, as a reply and as WebSocket frames.
 */
#include "netstack-shim/egress/broker/request_filter.h"
#include "netstack-shim/egress/broker/rewrite.h"
#include "netstack-shim/egress/broker/websocket.h"
#include "policy/net/http_path.h"
#include "tests/fuzz/target.h"

#define SECRET "s3cret"

static const struct net_name host = {"a.test"};
static const struct text_list placeholders = {(char *[]){"held", NULL}, 1};
static const struct net_settings settings = {
	.http = {(char *[]){"GET,POST a.test/v1/*", NULL}, 1},
	.secrets = {(char *[]){"KEY@a.test query:key", NULL}, 1},
};

static struct span span_of(struct evbuffer *buffer)
{
	return (struct span){evbuffer_pullup(buffer, -1), evbuffer_get_length(buffer)};
}

static bool pass_request_head(struct http_message *request, struct evbuffer *out)
{
	scoped_net_rules rules = {0};

	REQUIRE(net_rules_parse(&rules, &settings, &(struct problem){0}) == 0);

	struct request_verdict verdict = request_filter_check(
		&(struct request_filter){&rules, &placeholders, {&host, NULL, 443}, true}, request);

	request_verdict_free(&verdict);
	if (verdict.status)
		return false;
	REQUIRE(text_starts(request->first, "/v1/"));
	rewrite_request(request, rewrite_choose_terms(request, true),
			&(struct placeholders){&rules, &placeholders, {&host, NULL, 443}},
			(char *[]){SECRET}, out);
	return true;
}

static bool pass_head(struct http_message *message, struct evbuffer *out)
{
	const struct terms terms = {.is_masked = true};

	if (!message->reader.line.is_reply)
		return pass_request_head(message, out);
	if (rewrite_check_reply(message, terms))
		return false;
	rewrite_reply(message, terms, &(struct mask){0}, out);
	return true;
}

/* Returns whether one whole message went. `input` keeps what follows it. */
static bool pass_message(enum http_kind type, struct span *input, size_t piece,
			 struct evbuffer *out)
{
	struct http_message message = {0};
	enum http_step step = HTTP_STEP_MORE;

	http_message_begin(&message, type);
	while (input->size > 0 && step < HTTP_STEP_END) {
		struct span part = span_take(&(struct span){input->bytes, input->size}, piece);

		step = http_message_read(&message, &part);
		span_take(input, (size_t)(part.bytes - input->bytes));
		if (step == HTTP_STEP_HEAD && !pass_head(&message, out))
			step = HTTP_STEP_FAULT;
		if (step == HTTP_STEP_BODY || step == HTTP_STEP_END)
			rewrite_body(&message,
				     step == HTTP_STEP_BODY ? message.reader.body
							    : (struct span){0},
				     step == HTTP_STEP_END, out);
	}
	http_message_free(&message);
	return step == HTTP_STEP_END;
}

/* What is passed on must be exactly one message, and an allowed one, to its next reader too. */
static void check_message(enum http_kind type, struct span input, size_t piece)
{
	struct evbuffer *once = evbuffer_new();
	struct evbuffer *twice = evbuffer_new();

	if (pass_message(type, &input, piece, once)) {
		struct span written = span_of(once);
		const bool is_near_a_limit = written.size > 3 * HTTP_MOST_FIELDS;

		REQUIRE((pass_message(type, &written, SIZE_MAX, twice) && written.size == 0) ||
			is_near_a_limit);
	}
	evbuffer_free(once);
	evbuffer_free(twice);
}

static void check_frames(struct span input, size_t piece)
{
	struct evbuffer *out = evbuffer_new();
	struct evbuffer *again = evbuffer_new();
	struct websocket socket = {0};
	struct mask mask = {0};

	mask_add(&mask, SECRET);
	while (input.size > 0 && websocket_pass(&socket, &mask, span_take(&input, piece), out))
		continue;
	REQUIRE(websocket_pass(&(struct websocket){0}, &(struct mask){0}, span_of(out), again));
	mask_free(&mask);
	evbuffer_free(out);
	evbuffer_free(again);
}

static void check_masking(struct span input, size_t piece)
{
	const size_t size = input.size;
	struct evbuffer *out = evbuffer_new();
	struct mask mask = {0};

	mask_add(&mask, SECRET);
	while (input.size > 0) {
		const struct span part = span_take(&input, piece);

		mask_stream(&mask, part, input.size == 0, out);
	}
	REQUIRE(span_of(out).size == size &&
		!memmem(span_of(out).bytes, size, SECRET, strlen(SECRET)));
	mask_free(&mask);
	evbuffer_free(out);
}

static void check_path(struct span input)
{
	scoped_free char *once = fuzz_text(input.bytes, input.size);

	if (http_path_resolve(once))
		return;

	scoped_free char *twice = text_copy(once);

	REQUIRE(!http_path_resolve(twice) && text_equal(once, twice) &&
		http_path_matches("/*", once));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size < 2)
		return 0;

	const struct span input = {data + 1, size - 1};
	const size_t piece = data[0] + 1U;

	check_message(HTTP_KIND_REQUEST, input, piece);
	check_message(HTTP_KIND_REPLY, input, piece);
	check_frames(input, piece);
	check_masking(input, piece);
	check_path(input);
	return 0;
}
