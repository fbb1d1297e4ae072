#include "netstack-shim/egress/relay/inspector.h"

#include <openssl/ssl.h>

#include "netstack-shim/egress/relay/tls_hello.h"

enum {
	/* Go's server takes any record version below this in a first record. */
	LAXEST_MAJOR_VERSION = 0x10
};

/*
 * Some servers skip alerts before the hello, or ignore the record's version. Binary protocols that
 * start with a length must not be mistaken for those, so an odd version needs a second sign.
 */
static enum inspector_state classify(const uint8_t *bytes, size_t size)
{
	const uint8_t type = bytes[0];

	if (type < SSL3_RT_CHANGE_CIPHER_SPEC || type > SSL3_RT_APPLICATION_DATA)
		return INSPECT_FIRST_LINE;
	if (size < 2)
		return INSPECT_OPENING;
	if (bytes[1] == SSL3_VERSION_MAJOR)
		return INSPECT_TLS;
	if (bytes[1] >= LAXEST_MAJOR_VERSION)
		return INSPECT_OPAQUE;
	if (size <= SSL3_RT_HEADER_LENGTH)
		return INSPECT_OPENING;

	const unsigned length = (unsigned)bytes[3] << 8 | bytes[4];
	const bool is_alert = type == SSL3_RT_ALERT && length == 2;
	const bool is_hello =
		type == SSL3_RT_HANDSHAKE && length > 0 && bytes[5] == SSL3_MT_CLIENT_HELLO;

	return is_alert || is_hello ? INSPECT_UNREADABLE_TLS : INSPECT_OPAQUE;
}

static enum inspector_state read_hello(const struct inspector *inspector, const uint8_t *bytes,
				       size_t size)
{
	struct tls_server_name name;
	const enum tls_hello_status status = tls_hello_read(bytes, size, &name);

	if (status != TLS_HELLO_WHOLE)
		return status == TLS_HELLO_PARTIAL ? INSPECT_TLS : INSPECT_UNREADABLE_TLS;
	if (name.size > 0 && !inspector->judge.allows(inspector->judge.self,
						      &(struct claim){name.bytes, name.size, 0}))
		return INSPECT_REFUSED;
	return INSPECT_OPAQUE;
}

static size_t read_first_line(struct inspector *inspector, const uint8_t *bytes, size_t size)
{
	struct first_line *line = &inspector->line;

	first_line_read(line, bytes, size);
	if (line->kind == LINE_UNDECIDED) {
		http_request_read(&inspector->request, bytes, size);
		return size;
	}
	if (line->kind == LINE_OTHER || (line->is_preface && inspector->upgraded))
		inspector->state = INSPECT_OPAQUE;
	else
		inspector->state = INSPECT_HTTP;
	return 0;
}

/* The server may decline an upgrade, so what follows one is looked at like a new connection. */
static void await_next_request(struct inspector *inspector)
{
	if (inspector->request.stage == HTTP_UPGRADED) {
		inspector->state = INSPECT_OPENING;
		inspector->line = (struct first_line){0};
		inspector->upgraded = true;
	}
	http_request_begin(&inspector->request, inspector->judge);
}

static size_t read_http(struct inspector *inspector, const uint8_t *bytes, size_t size)
{
	struct http_request *request = &inspector->request;
	size_t parsed = inspector->parsed;

	if (parsed < size)
		parsed += http_request_read(request, bytes + parsed, size - parsed);
	inspector->parsed = request->stage == HTTP_IN_HEAD ? parsed : 0;
	switch (request->stage) {
	case HTTP_IN_HEAD:
		return 0;
	case HTTP_IN_BODY:
		return parsed;
	case HTTP_ENDED:
	case HTTP_UPGRADED:
		await_next_request(inspector);
		return parsed;
	case HTTP_REFUSED:
		inspector->state = INSPECT_REFUSED;
		return 0;
	case HTTP_UNREADABLE:
		break;
	}
	inspector->state = INSPECT_UNREADABLE_HTTP;
	return 0;
}

static size_t advance(struct inspector *inspector, const uint8_t *bytes, size_t size)
{
	switch (inspector->state) {
	case INSPECT_OPENING:
		inspector->state = classify(bytes, size);
		return 0;
	case INSPECT_TLS:
		inspector->state = read_hello(inspector, bytes, size);
		return 0;
	case INSPECT_FIRST_LINE:
		return read_first_line(inspector, bytes, size);
	case INSPECT_HTTP:
		return read_http(inspector, bytes, size);
	case INSPECT_OPAQUE:
		return size;
	default:
		return 0;
	}
}

void inspector_begin(struct inspector *inspector, struct claim_judge judge)
{
	*inspector = (struct inspector){.judge = judge};
	http_request_begin(&inspector->request, judge);
}

size_t inspector_read(struct inspector *inspector, const uint8_t *bytes, size_t size)
{
	size_t cleared = 0;

	while (cleared < size) {
		const enum inspector_state before = inspector->state;
		const size_t more = advance(inspector, bytes + cleared, size - cleared);

		if (more == 0 && inspector->state == before)
			break;
		cleared += more;
	}
	return cleared;
}
