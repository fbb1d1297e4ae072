#include "netstack-shim/egress/core/proxy_settings.h"

#include <event2/http.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <string.h>

#include "base/scoped.h"

enum {
	LONGEST_URL = 8192,
	DEFAULT_PORT = 80,
};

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

/* The user and password are taken off first, since libevent would refuse a bare % in them. */
static bool parse_url(struct proxy *proxy, const char *written)
{
	const bool has_scheme = strncasecmp(written, "http://", strlen("http://")) == 0;
	const char *authority = has_scheme ? written + strlen("http://") : written;
	const char *at = memrchr(authority, '@', strcspn(authority, "/?#"));

	if (strlen(written) > LONGEST_URL || (!has_scheme && strstr(written, "://")))
		return false;

	scoped_free char *user = must_have(strndup(authority, at ? (size_t)(at - authority) : 0));
	scoped_free char *rest = text_format("http://%s", at ? at + 1 : authority);
	struct evhttp_uri *url = evhttp_uri_parse_with_flags(rest, EVHTTP_URI_NONCONFORMANT);

	if (!url)
		return false;

	const int port = evhttp_uri_get_port(url);
	const bool is_usable = set_host(proxy, evhttp_uri_get_host(url));

	proxy->port = port > 0 ? (uint16_t)port : DEFAULT_PORT;
	proxy->authorization = authorization_for(user);
	evhttp_uri_free(url);
	return is_usable;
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
