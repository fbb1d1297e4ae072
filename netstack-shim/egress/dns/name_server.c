#include "netstack-shim/egress/dns/name_server.h"

#include <string.h>

#include "base/scoped.h"
#include "netstack-shim/egress/core/channel.h"
#include "netstack-shim/egress/core/decoys.h"
#include "netstack-shim/egress/core/proxy_settings.h"
#include "netstack-shim/egress/core/report.h"
#include "netstack-shim/egress/dns/dns_message.h"
#include "netstack-shim/egress/dns/name_table.h"

enum {
	LENGTH_BYTES = 2,
	LONGEST_STREAM_QUERY = 1232,
};

struct question {
	struct egress *egress;
	struct sender sender;
	struct dns_query query;
	/* Gets an empty answer if there is none. The question may be freed or reused there. */
	void (*deliver)(struct question *question, const struct dns_answer *answer);
};

struct datagram_question {
	struct question question;
	struct ticket ticket;
};

struct stream {
	struct question question;
	struct host_fd guest;
	struct event *readable; /* not pending while a question is open */
	size_t size;
	uint8_t bytes[LENGTH_BYTES + LONGEST_STREAM_QUERY];
};

static void answer(struct question *question, ns_rcode code, const struct in6_addr *address)
{
	struct dns_answer written;

	dns_answer_write(&question->query, code, address, &written);
	question->deliver(question, &written);
}

/* It comes before the answer, so the launcher knows an address before any guest uses it. */
static void note_lookup(const struct question *question, const struct in6_addr *address)
{
	struct egress_event event = {.kind = EGRESS_RESOLVED};

	egress_event_set_sender(&event, &question->sender);
	EGRESS_SET(event.object, question->query.name);
	if (address)
		EGRESS_SET(event.address, net_address_format(address, 0).text);
	if (question->egress->plan.is_audited)
		report_event(&event);
}

static bool has_ipv6(const struct known_name *known)
{
	for (size_t i = 0; i < known->addresses.count; i++)
		if (!net_address_is_ipv4(&known->addresses.items[i]))
			return true;
	return false;
}

/* Either stand-in leads to all of the name's addresses, so even an IPv4 client reaches IPv6. */
static void answer_with_stand_in(struct question *question, const struct known_name *known)
{
	const struct in6_addr stand_in =
		known_name_stand_in(known, question->query.type == ns_t_aaaa && has_ipv6(known));

	note_lookup(question, &stand_in);
	answer(question, ns_r_noerror, &stand_in);
}

static void on_resolved(void *self, int error, const struct known_name *known)
{
	struct question *question = self;

	question->egress->waiting_lookups--;
	if (known) {
		answer_with_stand_in(question, known);
		return;
	}
	note_lookup(question, NULL);
	answer(question, error == ENOENT ? ns_r_nxdomain : ns_r_servfail, NULL);
}

static void answer_unresolved(struct question *question, const struct net_name *name)
{
	const struct known_name *known = name_table_add(question->egress->names, name);

	if (known)
		answer_with_stand_in(question, known);
	else
		answer(question, ns_r_servfail, NULL);
}

static void resolve(struct question *question, const struct net_name *name)
{
	struct egress *egress = question->egress;

	if (egress->waiting_lookups == MOST_WAITING_LOOKUPS) {
		answer(question, ns_r_servfail, NULL);
		return;
	}
	/* Behind a proxy, the host's name servers often know nothing of the outside. */
	if (proxy_serves(egress->proxy, (struct net_destination){name, NULL, 443})) {
		answer_unresolved(question, name);
		return;
	}
	egress->waiting_lookups++;
	name_table_resolve(egress->names, name, on_resolved, question);
}

static void judge(struct question *question, const struct net_name *name)
{
	struct egress *egress = question->egress;
	const struct known_name *known = name_table_find(egress->names, name);
	const struct net_decision decision = net_judge_lookup(&egress->rules, name);

	if (known && known->pinned) {
		answer_with_stand_in(question, known);
	} else if (decision.verdict == NET_ALLOWED) {
		resolve(question, name);
	} else if (decision.verdict == NET_UNLISTED && egress->rules.is_open_ended) {
		/* The verdict waits for the port. Nothing is looked up for it. */
		answer_unresolved(question, name);
	} else {
		report_decision(egress, &question->sender, (struct net_destination){.name = name},
				decision, NULL);
		answer(question, ns_r_nxdomain, NULL);
	}
}

/*
 * apt asks for _http._tcp.HOST before each host, and takes "no such name" as leave to go on. The
 * look-up of HOST that follows is judged, so this one is no news.
 */
static bool asks_for_web_service(const struct dns_query *query)
{
	return query->type == ns_t_srv && (text_starts(query->name, "_http._tcp.") ||
					   text_starts(query->name, "_https._tcp."));
}

static void consider(struct question *question)
{
	const struct dns_query *query = &question->query;
	const struct in6_addr localhost =
		query->type == ns_t_aaaa ? in6addr_loopback : net_address_of_ipv4(INADDR_LOOPBACK);
	struct net_name name;

	if (query->fault == ns_r_noerror)
		decoys_search_name(question->egress, &question->sender, query->name);
	if (query->fault != ns_r_noerror) {
		answer(question, query->fault, NULL);
	} else if (query->type == ns_t_ptr) {
		/* Programs ask these in passing, so they are no news to the operator. */
		answer(question, ns_r_nxdomain, NULL);
	} else if (asks_for_web_service(query)) {
		note_lookup(question, NULL);
		answer(question, ns_r_nxdomain, NULL);
	} else if (!net_name_parse(query->name, strlen(query->name), &name)) {
		report_refusal(question->egress,
			       &(struct refusal){EGRESS_DENIED_RESOLVE, &question->sender,
						 query->name,
						 .reason = "which is not a host name"});
		answer(question, ns_r_nxdomain, NULL);
	} else if (net_name_is_localhost(&name)) {
		answer(question, ns_r_noerror, &localhost);
	} else {
		judge(question, &name);
	}
}

static void ask(struct question *question, const uint8_t *bytes, size_t size)
{
	if (dns_query_read(bytes, size, &question->query))
		consider(question);
	else
		question->deliver(question, &(struct dns_answer){0});
}

bool name_server_is_at(const struct net_endpoint *endpoint)
{
	const struct in6_addr address = net_address_of_ipv4(UPLINK_RESOLVER_ADDRESS);

	return endpoint->port == UPLINK_RESOLVER_PORT &&
	       IN6_ARE_ADDR_EQUAL(&endpoint->address, &address);
}

static void deliver_datagram(struct question *question, const struct dns_answer *written)
{
	scoped_free struct datagram_question *whole = (struct datagram_question *)question;
	struct uplink_message reply = {.id = whole->ticket.id,
				       .kind = UPLINK_REPLY,
				       .address = whole->ticket.address,
				       .size = (uint32_t)written->size};

	memcpy(reply.data, written->bytes, written->size);
	channel_send(question->egress, &reply);
}

void name_server_take_datagram(struct egress *egress, const struct uplink_message *request)
{
	const struct net_endpoint *to = &request->address;

	if (!net_address_is_loopback(&to->address)) {
		const struct known_name *known =
			name_table_find_stand_in(egress->names, &to->address);
		scoped_free char *object = net_destination_text((struct net_destination){
			known ? &known->name : NULL, &to->address, to->port});

		report_refusal(egress,
			       &(struct refusal){EGRESS_DENIED_SEND, &request->sender, object,
						 .reason = "but UDP never leaves a sandbox"});
		return;
	}

	struct datagram_question *whole = must_have(malloc(sizeof(*whole)));

	whole->question.egress = egress;
	whole->question.deliver = deliver_datagram;
	whole->ticket = (struct ticket){request->id, *to};
	whole->question.sender = request->sender;
	ask(&whole->question, request->data, request->size);
}

static void close_stream(struct stream *stream)
{
	event_free(stream->readable);
	host_fd_close(&stream->guest);
	egress_release(stream->question.egress);
	free(stream);
}

/* A guest that lets its answers pile up loses the connection. */
static void deliver_on_stream(struct question *question, const struct dns_answer *written)
{
	struct stream *stream = (struct stream *)question;
	const size_t size = LENGTH_BYTES + written->size;

	stream->bytes[0] = (uint8_t)(written->size >> 8);
	stream->bytes[1] = (uint8_t)written->size;
	memcpy(stream->bytes + LENGTH_BYTES, written->bytes, written->size);
	stream->size = 0;
	if (written->size > 0 &&
	    send(stream->guest.raw, stream->bytes, size, MSG_NOSIGNAL) == (ssize_t)size)
		event_add(stream->readable, NULL);
	else
		close_stream(stream);
}

static size_t expected_size(const struct stream *stream)
{
	return LENGTH_BYTES +
	       (stream->size < LENGTH_BYTES ? 0 : (size_t)stream->bytes[0] << 8 | stream->bytes[1]);
}

static void on_stream_readable(evutil_socket_t fd, short what, void *self)
{
	struct stream *stream = self;
	const ssize_t size =
		recv(fd, stream->bytes + stream->size, expected_size(stream) - stream->size, 0);
	const bool is_over = size == 0 || (size < 0 && errno != EAGAIN);

	(void)what;
	stream->size += size > 0 ? (size_t)size : 0;
	if (is_over || expected_size(stream) > sizeof(stream->bytes))
		close_stream(stream);
	else if (stream->size < expected_size(stream))
		event_add(stream->readable, NULL);
	else
		ask(&stream->question, stream->bytes + LENGTH_BYTES, stream->size - LENGTH_BYTES);
}

void name_server_take_stream(struct egress *egress, struct host_fd *guest,
			     const struct sender *sender)
{
	struct stream *stream = must_have(calloc(1, sizeof(*stream)));

	stream->question.egress = egress;
	stream->question.deliver = deliver_on_stream;
	stream->guest = host_fd_move(guest);
	stream->question.sender = *sender;
	stream->readable = must_have(
		event_new(egress->loop, stream->guest.raw, EV_READ, on_stream_readable, stream));
	event_add(stream->readable, NULL);
}
