#include "netstack-shim/receive_queue.h"

#include <poll.h>
#include <string.h>
#include <sys/param.h>

#include "base/scoped.h"
#include "netstack-shim/events.h"
#include "netstack-shim/facts.h"
#include "netstack-shim/write_guard.h"
#include "protocol/loader.h"

enum {
	/* The kernel lets fewer than this many messages into a socket of the usual size. */
	HEADERS_PER_SOCKET = 512,
	HEADER_LIMIT = 1 << 18,
	QUOTED_BYTES = 520, /* what an ICMP message has room for */
};

struct datagram_header {
	STAILQ_ENTRY(datagram_header) link;
	struct net_address from;
	struct datagram_fact fact;
	size_t size;
};

struct refusal {
	struct net_endpoint to;
	size_t size;
	char data[QUOTED_BYTES];
};

static size_t all_headers;

int native_receive(struct host_fd fd, struct iovec data, int flags, struct passed_fds *rights)
{
	return (int)seqpacket_receive(fd, data.iov_base, data.iov_len, rights,
				      flags | MSG_DONTWAIT | MSG_TRUNC);
}

static void drop_first(struct datagrams *queue)
{
	struct datagram_header *first = STAILQ_FIRST(&queue->headers);

	STAILQ_REMOVE_HEAD(&queue->headers, link);
	queue->header_count--;
	queue->queued_bytes -= first->size;
	all_headers--;
	free(first);
}

void receive_queue_free(struct socket *socket)
{
	while (socket->datagrams.header_count > 0)
		drop_first(&socket->datagrams);
	free(socket->datagrams.refusal);
}

static void drop_consumed(struct socket *socket)
{
	struct datagrams *queue = &socket->datagrams;
	size_t unread = queue->queued_bytes > 0 ? native_unread(socket->near) : 0;

	while (queue->queued_bytes > unread)
		drop_first(queue);
}

int receive_queue_put(struct socket *receiver, const struct datagram *datagram)
{
	struct datagrams *queue = &receiver->datagrams;

	drop_consumed(receiver);

	scoped_free struct datagram_header *header =
		all_headers < HEADER_LIMIT ? malloc(sizeof(*header)) : NULL;
	int err = header ? seqpacket_send(receiver->far, datagram->data, datagram->size,
					  datagram->rights, MSG_DONTWAIT)
			 : -ENOBUFS;

	if (err == -EAGAIN && !queue->full) {
		queue->full = true;
		write_guard_update(receiver);
		events_watch_far(receiver);
	}
	if (err < 0)
		return err;
	/* Empty messages leave no trace when read(2) takes them. */
	if (queue->header_count == HEADERS_PER_SOCKET)
		drop_first(queue);
	*header = (struct datagram_header){{0}, datagram->from, datagram->fact, datagram->size};
	STAILQ_INSERT_TAIL(&queue->headers, header, link);
	move_pointer(&header);
	queue->header_count++;
	queue->queued_bytes += datagram->size;
	all_headers++;
	call_wake(receiver);
	return 0;
}

/* Few sockets ask for control messages, so the emulator writes them. */
static void describe(const struct socket *socket, struct datagram_fact fact,
		     struct net_control *out)
{
	if (socket_is_ip(socket) || !native_option(socket->near, SO_PASSCRED))
		fact.pid = -1;

	bool is_wanted = fact.is_refusal || fact.pid >= 0;

	for (int i = OPTION_TIMESTAMP; i < NAMED_OPTIONS; i++)
		is_wanted |= socket->options.value[i] != 0;
	if (!is_wanted)
		return;

	struct socket_question question = {.datagram = fact, .control.room = out->room};

	if (facts_ask(socket, SOCKET_DESCRIBE, &question) == 0 &&
	    question.control.size <= out->room)
		*out = question.control;
	else
		out->is_cut = true;
}

int receive_queue_take(struct socket *socket, struct net_incoming *message)
{
	struct datagrams *queue = &socket->datagrams;

	drop_consumed(socket);

	int size = native_receive(socket->near, (struct iovec){message->data, message->room},
				  message->flags & MSG_PEEK, message->rights);

	if (size < 0)
		return size;
	while (queue->header_count > 0 && STAILQ_FIRST(&queue->headers)->size != (size_t)size)
		drop_first(queue);
	if (queue->header_count == 0)
		return size;
	message->from = STAILQ_FIRST(&queue->headers)->from;
	if (message->rights)
		describe(socket, STAILQ_FIRST(&queue->headers)->fact, &message->control);
	if (!(message->flags & MSG_PEEK))
		drop_first(queue);
	return size;
}

void receive_queue_refuse(struct socket *sender, struct net_endpoint to,
			  const struct datagram *datagram)
{
	struct datagrams *queue = &sender->datagrams;
	const bool queues =
		sender->options.value[host_is_v4(to.address) ? OPTION_ERRORS : OPTION_V6_ERRORS];

	if (!queues && (sender->state != SOCKET_CONNECTED ||
			!endpoint_equal(to, address_endpoint(&sender->peer))))
		return;
	if (queues && !queue->refusal && (queue->refusal = malloc(sizeof(*queue->refusal)))) {
		*queue->refusal =
			(struct refusal){.to = to, .size = MIN(datagram->size, QUOTED_BYTES)};
		memcpy(queue->refusal->data, datagram->data, queue->refusal->size);
	}
	sender->error = ECONNREFUSED;
	/* A read that is not trapped would take the token for an empty datagram. */
	if (fd_is_trapped(sender->holder_fd) && !native_has_event(sender->near, POLLIN))
		queue->has_error_token =
			seqpacket_send(sender->far, "", 0, NULL, MSG_DONTWAIT) == 0;
	call_wake(sender);
}

void receive_queue_drop_token(struct socket *socket)
{
	if (socket->datagrams.has_error_token &&
	    native_receive(socket->near, (struct iovec){0}, MSG_PEEK, NULL) == 0)
		native_receive(socket->near, (struct iovec){0}, 0, NULL);
	socket->datagrams.has_error_token = false;
}

int receive_queue_take_refusal(struct socket *socket, struct net_incoming *message)
{
	scoped_free struct refusal *refusal = move_pointer(&socket->datagrams.refusal);

	if (!refusal)
		return -EAGAIN;
	socket_take_error(socket);
	message->from = address_from(socket->kind.family, refusal->to);
	memcpy(message->data, refusal->data, MIN(refusal->size, message->room));
	describe(socket, (struct datagram_fact){refusal->to.address, .is_refusal = true},
		 &message->control);
	return (int)refusal->size;
}
