#include "netstack-shim/egress/relay/proxy.h"

#include <http_parser.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <string.h>

#include "base/scoped.h"
#include "netstack-shim/egress/dns/name_table.h"
#include "netstack-shim/egress/core/report.h"

enum {
	LONGEST_URL = 8192,
	DEFAULT_PORT = 80,
	NO_BODY_FOLLOWS = 2, /* to libhttp-parser, from on_headers_complete */
};

static const struct timeval patience = {.tv_sec = 60};

struct proxy {
	struct address_list literal; /* its address, if the URL has no name */
	struct net_name name;
	uint16_t port;
	char *authorization; /* a whole header line, or "" */
	struct net_rule_list bypassed;
	bool bypasses_all;
};

struct tunnel {
	struct egress *egress;
	char *target;
	struct host_fd socket;
	http_parser parser;
	dial_done *done;
	void *self;
};

static char *field_of(const char *text, const struct http_parser_url *url,
		      enum http_parser_url_fields field)
{
	return must_have(strndup(text + url->field_data[field].off, url->field_data[field].len));
}

static size_t unescape(char *text)
{
	size_t size = 0;

	for (const char *next = text; *next; next++) {
		const int high = *next == '%' ? OPENSSL_hexchar2int(next[1]) : -1;
		const int low = high >= 0 ? OPENSSL_hexchar2int(next[2]) : -1;

		text[size++] = (char)(low >= 0 ? high << 4 | low : *next);
		next += low >= 0 ? 2 : 0;
	}
	return size;
}

static char *authorization_for(const char *user)
{
	if (!*user)
		return text_copy("");

	scoped_free char *pair = text_format("%s%s", user, strchr(user, ':') ? "" : ":");
	const size_t size = unescape(pair);
	scoped_free unsigned char *encoded = must_have(malloc(size * 4 / 3 + 4));

	EVP_EncodeBlock(encoded, (const unsigned char *)pair, (int)size);
	return text_format("Proxy-Authorization: Basic %s\r\n", encoded);
}

static bool set_host(struct proxy *proxy, const char *host)
{
	struct in6_addr address;

	if (net_address_parse(host, &address)) {
		address_list_add(&proxy->literal, &address);
		return true;
	}
	if (!net_name_parse(host, strlen(host), &proxy->name))
		return false;
	if (net_name_is_localhost(&proxy->name)) {
		address = net_address_of_ipv4(INADDR_LOOPBACK);
		address_list_add(&proxy->literal, &address);
		address_list_add(&proxy->literal, &in6addr_loopback);
	}
	return true;
}

static bool parse_url(struct proxy *proxy, const char *written)
{
	scoped_free char *text =
		text_format("%s%s", strstr(written, "://") ? "" : "http://", written);
	struct http_parser_url url;

	http_parser_url_init(&url);
	if (strlen(text) > LONGEST_URL || strncasecmp(text, "http://", strlen("http://")) != 0 ||
	    http_parser_parse_url(text, strlen(text), false, &url) != 0)
		return false;

	scoped_free char *host = field_of(text, &url, UF_HOST);
	scoped_free char *user = field_of(text, &url, UF_USERINFO);

	proxy->port = url.port ? url.port : DEFAULT_PORT;
	proxy->authorization = authorization_for(user);
	return set_host(proxy, host);
}

/* As curl reads it: a name stands for its subdomains too, and what makes no sense is skipped. */
static void parse_no_proxy(struct proxy *proxy, const char *list)
{
	scoped_free char *copy = text_copy(list);
	char *rest = NULL;

	for (const char *entry = strtok_r(copy, ", \t", &rest); entry;
	     entry = strtok_r(NULL, ", \t", &rest)) {
		const char *host = entry + strspn(entry, "*.");
		scoped_free char *below = text_format("*.%s", host);

		proxy->bypasses_all |= text_equal(entry, "*");
		net_rule_list_add(&proxy->bypassed, host, NET_ALL_PORTS);
		net_rule_list_add(&proxy->bypassed, below, NET_ALL_PORTS);
	}
	for (size_t i = 0; i < proxy->bypassed.count; i++)
		proxy->bypassed.items[i].written = list;
}

int proxy_create(const char *url, const char *no_proxy, struct proxy **out, struct problem *problem)
{
	if (!*url)
		return 0;
	*out = must_have(calloc(1, sizeof(**out)));
	/* The value is not quoted, since it may hold a password. */
	if (!parse_url(*out, url))
		return problem_set(
			problem, -EINVAL,
			"HTTPS_PROXY is not of the form http://[USER:PASSWORD@]HOST[:PORT]"
			"; correct it, or unset it to connect directly");
	parse_no_proxy(*out, no_proxy);
	return 0;
}

bool proxy_serves(const struct proxy *proxy, struct net_destination destination)
{
	return proxy && !proxy->bypasses_all &&
	       !(destination.address && net_address_is_loopback(destination.address)) &&
	       !net_rule_list_match(&proxy->bypassed, destination);
}

static void finish(struct tunnel *tunnel, int error)
{
	tunnel->done(tunnel->self, error, &tunnel->socket);
	host_fd_close(&tunnel->socket);
	free(tunnel->target);
	free(tunnel);
}

static void fail(struct tunnel *tunnel, const char *cause)
{
	tell_notice(tunnel->egress,
		    "cannot use the proxy in HTTPS_PROXY: %s; correct it, or list hosts that need "
		    "no proxy in NO_PROXY",
		    cause);
	finish(tunnel, EHOSTUNREACH);
}

static void conclude(struct tunnel *tunnel)
{
	const unsigned status = tunnel->parser.status_code;
	const bool is_open = status / 100 == 2;

	if (!is_open)
		tell_notice(tunnel->egress, "the proxy in HTTPS_PROXY answered %u (%s) for %s; %s",
			    status, http_status_str(status), tunnel->target,
			    status == HTTP_STATUS_PROXY_AUTHENTICATION_REQUIRED
				    ? "put USER:PASSWORD@ before its host"
				    : "if that host needs no proxy, list it in NO_PROXY");
	finish(tunnel, is_open ? 0 : ECONNREFUSED);
}

static int on_head_end(http_parser *parser)
{
	*(bool *)parser->data = true;
	return NO_BODY_FOLLOWS;
}

static void await_reply(struct tunnel *tunnel);

/* It peeks, because what follows the head is the server's first word to the guest. */
static void on_reply(evutil_socket_t fd, short what, void *self)
{
	static const http_parser_settings callbacks = {.on_headers_complete = on_head_end};
	struct tunnel *tunnel = self;
	char bytes[4096];
	bool is_whole = false;
	const ssize_t size = what & EV_READ ? recv(fd, bytes, sizeof(bytes), MSG_PEEK) : 0;

	if (size <= 0) {
		fail(tunnel, "it gave no answer");
		return;
	}
	tunnel->parser.data = &is_whole;

	const size_t used = http_parser_execute(&tunnel->parser, &callbacks, bytes, (size_t)size);

	if (HTTP_PARSER_ERRNO(&tunnel->parser) != HPE_OK || recv(fd, bytes, used, 0) < 0)
		fail(tunnel, "its answer is not HTTP");
	else if (is_whole)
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
	http_parser_init(&tunnel->parser, HTTP_RESPONSE);
	if (egress->proxy->literal.count > 0)
		dial_proxy(tunnel, &egress->proxy->literal);
	else
		names_resolve(egress->names, &egress->proxy->name, on_resolved, tunnel);
}
