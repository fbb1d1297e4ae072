#include "netstack-shim/egress/broker/link.h"

#include <openssl/err.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "base/scoped.h"
#include "base/text.h"
#include "netstack-shim/egress/broker/broker.h"
#include "netstack-shim/egress/relay/guest_socket.h"

enum {
	MOST_WAITING = 32 << 10,
	/* The results of a transfer, besides a count. */
	MUST_WAIT = -1,
	IS_OVER = 0,
};

/* TLS may need to write in order to read, and the reverse, so any event is worth both tries. */
static void on_event(evutil_socket_t fd, short what, void *self)
{
	struct link *link = self;

	(void)fd;
	(void)what;
	link->may_read = link->may_write = true;
	link->wake(link->self);
}

void link_open(struct link *link, struct event_base *loop, struct host_fd *fd,
	       void (*wake)(void *self), void *self)
{
	link->fd = host_fd_move(fd);
	link->wake = wake;
	link->self = self;
	link->output = must_have(evbuffer_new());
	link->event = must_have(event_new(loop, link->fd.raw,
					  EV_READ | EV_WRITE | EV_ET | EV_PERSIST, on_event, link));
	event_add(link->event, NULL);
}

void link_close(struct link *link)
{
	event_free(link->event);
	evbuffer_free(link->output);
	SSL_free(link->tls);
	if (link->is_guests)
		guest_socket_close(&link->fd, link->was_reset);
	else
		host_fd_close(&link->fd);
}

static ssize_t receive(const struct link *link, void *buffer, size_t room)
{
	return link->is_guests ? guest_socket_read(link->fd, buffer, room)
			       : recv(link->fd.raw, buffer, room, 0);
}

static int receive_for_tls(BIO *source, char *buffer, int room)
{
	const ssize_t size = receive(BIO_get_data(source), buffer, (size_t)room);

	BIO_clear_retry_flags(source);
	if (size < 0 && errno == EAGAIN)
		BIO_set_retry_read(source);
	return (int)size;
}

static long control_nothing(UNUSED BIO *source, UNUSED int command, UNUSED long number,
			    UNUSED void *pointer)
{
	return 0;
}

static BIO *open_source(struct link *link)
{
	static BIO_METHOD *method;

	if (!method) {
		method = must_have(BIO_meth_new(BIO_TYPE_SOURCE_SINK, "link"));
		BIO_meth_set_read(method, receive_for_tls);
		BIO_meth_set_ctrl(method, control_nothing);
	}

	BIO *source = must_have(BIO_new(method));

	BIO_set_data(source, link);
	BIO_set_init(source, 1);
	return source;
}

void link_secure(struct link *link, SSL *tls)
{
	link->tls = tls;
	link->input.size = 0;
	link->may_read = link->may_write = true;
	if (link->is_guests)
		SSL_set0_rbio(tls, open_source(link));
	if (!(link->is_guests ? SSL_set_wfd : SSL_set_fd)(tls, link->fd.raw))
		link->ended = link->broken = true;
}

bool link_is_shaking_hands(const struct link *link)
{
	return link->tls && !link->ended && link->bytes_read == 0 &&
	       !SSL_is_init_finished(link->tls);
}

static ssize_t tls_result(struct link *link, int result)
{
	if (result > 0)
		return result;

	const int error = SSL_get_error(link->tls, result);

	if (error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE)
		return MUST_WAIT;
	link->was_reset |= error == SSL_ERROR_SYSCALL && errno == ECONNRESET;
	if (error == SSL_ERROR_SSL)
		link->reason = ERR_peek_error();
	ERR_clear_error();
	return IS_OVER;
}

static ssize_t plain_result(struct link *link, ssize_t result)
{
	if (result >= 0)
		return result;
	link->was_reset |= is_reset(errno);
	return errno == EAGAIN ? MUST_WAIT : IS_OVER;
}

static bool shake_hands(struct link *link)
{
	const ssize_t result =
		link->may_read ? tls_result(link, SSL_do_handshake(link->tls)) : MUST_WAIT;

	link->may_read = result != MUST_WAIT;
	if (result == IS_OVER)
		link->ended = link->broken = true;
	return link->may_read;
}

static bool read_some(struct link *link)
{
	if (!link->may_read || link->ended || link->input.size > 0)
		return false;

	const ssize_t size =
		link->tls
			? tls_result(link, SSL_read(link->tls, link->buffer, sizeof(link->buffer)))
			: plain_result(link, receive(link, link->buffer, sizeof(link->buffer)));

	link->may_read = size != MUST_WAIT;
	link->ended = size == IS_OVER;
	link->input = (struct span){link->buffer, (size_t)MAX(size, 0)};
	link->bytes_read += link->input.size;
	if (link->client)
		link->client->sees(link->client->self, link->buffer, link->input.size);
	return link->may_read;
}

static bool write_some(struct link *link)
{
	const size_t waiting = evbuffer_get_length(link->output);
	const size_t size = MIN(waiting, SSL3_RT_MAX_PLAIN_LENGTH);

	if (size == 0 || !(link->may_write || link->broken))
		return false;
	if (link->broken)
		return evbuffer_drain(link->output, waiting) == 0;

	const void *bytes = must_have(evbuffer_pullup(link->output, (ssize_t)size));
	const ssize_t sent =
		link->tls ? tls_result(link, SSL_write(link->tls, bytes, (int)size))
			  : plain_result(link, send(link->fd.raw, bytes, size, MSG_NOSIGNAL));

	link->may_write = sent != MUST_WAIT;
	link->broken = sent == IS_OVER;
	evbuffer_drain(link->output, (size_t)MAX(sent, 0));
	link->bytes_written += (size_t)MAX(sent, 0);
	return link->may_write;
}

bool link_move(struct link *link)
{
	if (link_is_shaking_hands(link))
		return shake_hands(link);

	const bool wrote = write_some(link);

	return read_some(link) || wrote;
}

bool link_has_room(const struct link *link)
{
	return evbuffer_get_length(link->output) < MOST_WAITING;
}

bool link_is_drained(const struct link *link)
{
	return link->ended && link->input.size == 0;
}

void link_shut(struct link *link, bool is_whole)
{
	if (link->is_shut || evbuffer_get_length(link->output) > 0)
		return;
	if (link->tls && is_whole && !link->broken) {
		const int result = SSL_shutdown(link->tls);

		if (result < 0 && tls_result(link, result) == MUST_WAIT)
			return;
	}
	shutdown(link->fd.raw, SHUT_WR);
	link->is_shut = true;
}

bool link_is_deserted(const struct link *link)
{
	return link_is_drained(link) && send(link->fd.raw, "", 0, MSG_NOSIGNAL) < 0 &&
	       errno == EPIPE;
}
