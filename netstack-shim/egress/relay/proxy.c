#include "netstack-shim/egress/relay/proxy.h"

#include <string.h>

#include "base/scoped.h"
#include "netstack-shim/egress/core/report.h"
#include "netstack-shim/egress/dns/name_table.h"
#include "netstack-shim/egress/http/http_message.h"

static const struct timeval patience = {.tv_sec = 60};

struct tunnel {
	struct egress *egress;
	char *target;
	struct host_fd socket;
	struct http_message reply;
	dial_done *done;
	void *self;
};

static void finish(struct tunnel *tunnel, int error)
{
	tunnel->done(tunnel->self, error, &tunnel->socket);
	host_fd_close(&tunnel->socket);
	http_message_free(&tunnel->reply);
	free(tunnel->target);
	free(tunnel);
}

static void fail(struct tunnel *tunnel, const char *cause)
{
	report_notice(
		tunnel->egress,
		"cannot use the proxy in HTTPS_PROXY: %s; correct it, or list hosts that need "
		"no proxy in NO_PROXY",
		cause);
	finish(tunnel, EHOSTUNREACH);
}

static void conclude(struct tunnel *tunnel)
{
	const unsigned status = tunnel->reply.reader.line.status;
	const bool is_open = status / 100 == 2;

	if (!is_open)
		report_notice(tunnel->egress,
			      "the proxy in HTTPS_PROXY answered %u (%.100s) for %s; %s", status,
			      tunnel->reply.first, tunnel->target,
			      status == HTTP_STATUS_PROXY_AUTHENTICATION_REQUIRED
				      ? "put USER:PASSWORD@ before its host"
				      : "if that host needs no proxy, list it in NO_PROXY");
	finish(tunnel, is_open ? 0 : ECONNREFUSED);
}

static void await_reply(struct tunnel *tunnel);

/* It peeks, because what follows the head is the server's first word to the guest. */
static void on_reply(evutil_socket_t fd, short what, void *self)
{
	struct tunnel *tunnel = self;
	uint8_t bytes[4096];
	const ssize_t size = what & EV_READ ? recv(fd, bytes, sizeof(bytes), MSG_PEEK) : 0;

	if (size <= 0) {
		fail(tunnel, "it gave no answer");
		return;
	}

	struct span input = {bytes, (size_t)size};
	enum http_step step = http_message_read(&tunnel->reply, &input);

	if (step == HTTP_STEP_HEAD)
		step = http_message_read(&tunnel->reply, &input);
	if (step == HTTP_STEP_FAULT || recv(fd, bytes, (size_t)size - input.size, 0) < 0)
		fail(tunnel, "its answer is not HTTP");
	else if (step == HTTP_STEP_END)
		conclude(tunnel);
	else
		await_reply(tunnel);
}

static void await_reply(struct tunnel *tunnel)
{
	if (event_base_once(tunnel->egress->loop, tunnel->socket.raw, EV_READ, on_reply, tunnel,
			    &patience) < 0)
		finish(tunnel, ENOBUFS);
}

static void on_dialled(void *self, int error, struct host_fd *socket)
{
	struct tunnel *tunnel = self;

	if (error) {
		fail(tunnel, strerror(error));
		return;
	}

	scoped_free char *request =
		text_format("CONNECT %s HTTP/1.1\r\nHost: %s\r\n%s\r\n", tunnel->target,
			    tunnel->target, tunnel->egress->proxy->authorization);
	const size_t size = strlen(request);

	tunnel->socket = host_fd_move(socket);
	if (send(tunnel->socket.raw, request, size, MSG_NOSIGNAL) == (ssize_t)size)
		await_reply(tunnel);
	else
		fail(tunnel, "it did not take the request");
}

static void dial_proxy(struct tunnel *tunnel, const struct address_list *addresses)
{
	dial_start(tunnel->egress->loop, addresses, tunnel->egress->proxy->port, on_dialled,
		   tunnel);
}

static void on_resolved(void *self, int error, const struct known_name *known)
{
	(void)error;
	if (known)
		dial_proxy(self, &known->addresses);
	else
		fail(self, "its name does not resolve");
}

void proxy_dial(struct egress *egress, struct net_destination destination, dial_done *done,
		void *self)
{
	struct tunnel *tunnel = must_have(malloc(sizeof(*tunnel)));

	if (destination.address)
		destination.name = NULL;
	*tunnel = (struct tunnel){.egress = egress,
				  .target = net_destination_text(destination),
				  .socket = HOST_FD_NONE,
				  .done = done,
				  .self = self};
	http_message_begin(&tunnel->reply, HTTP_KIND_REPLY);
	tunnel->reply.reader.expects_no_body = true;
	if (egress->proxy->literal.count > 0)
		dial_proxy(tunnel, &egress->proxy->literal);
	else
		name_table_resolve(egress->names, &egress->proxy->name, on_resolved, tunnel);
}
