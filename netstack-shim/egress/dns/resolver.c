#include "netstack-shim/egress/dns/resolver.h"

#include <ares.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "base/problem.h"
#include "base/scoped.h"
#include "policy/net/address.h"
#include "policy/net/name.h"

enum {
	HOSTS_FILE_LIMIT = 32 << 20,
	/* With one server, it gives up after about as long as the guest's resolver waits. */
	FIRST_TIMEOUT_MS = 1500,
	TRIES = 3,
};

struct watch {
	LIST_ENTRY(watch) link;
	struct event *event;
};

struct resolver {
	struct event_base *loop;
	ares_channel channel;
	struct event *timer;
	LIST_HEAD(, watch) watches;
	char *hosts; /* the text of /etc/hosts, or NULL */
};

struct question {
	resolver_done *done;
	void *self;
};

static void set_timer(const struct resolver *resolver)
{
	struct timeval wait;

	if (ares_timeout(resolver->channel, NULL, &wait))
		event_add(resolver->timer, &wait);
}

static void on_event(evutil_socket_t fd, short what, void *self)
{
	const struct resolver *resolver = self;

	ares_process_fd(resolver->channel, what & EV_READ ? fd : ARES_SOCKET_BAD,
			what & EV_WRITE ? fd : ARES_SOCKET_BAD);
	set_timer(resolver);
}

static void on_socket_state(void *self, ares_socket_t fd, int readable, int writable)
{
	struct resolver *resolver = self;
	struct watch *watch = LIST_FIRST(&resolver->watches);

	while (watch && event_get_fd(watch->event) != fd)
		watch = LIST_NEXT(watch, link);
	if (watch) {
		LIST_REMOVE(watch, link);
		event_free(watch->event);
		free(watch);
	}
	if (!readable && !writable)
		return;

	const short what = (readable ? EV_READ : 0) | (writable ? EV_WRITE : 0) | EV_PERSIST;

	watch = must_have(malloc(sizeof(*watch)));
	watch->event = must_have(event_new(resolver->loop, fd, what, on_event, resolver));
	event_add(watch->event, NULL);
	LIST_INSERT_HEAD(&resolver->watches, watch, link);
}

int resolver_create(struct event_base *loop, struct resolver **out, struct problem *problem)
{
	struct resolver *resolver = must_have(calloc(1, sizeof(*resolver)));
	scoped_fd hosts = HOST_FD_NONE;
	struct ares_options options = {.timeout = FIRST_TIMEOUT_MS,
				       .tries = TRIES,
				       .lookups = "b",
				       .sock_state_cb = on_socket_state,
				       .sock_state_cb_data = resolver};
	const int status = ares_init_options(&resolver->channel, &options,
					     ARES_OPT_TIMEOUTMS | ARES_OPT_TRIES |
						     ARES_OPT_LOOKUPS | ARES_OPT_SOCK_STATE_CB);

	*out = resolver;
	if (status != ARES_SUCCESS)
		return problem_set(problem, -EINVAL, "cannot use /etc/resolv.conf: %s; correct it",
				   ares_strerror(status));
	resolver->loop = loop;
	resolver->timer = must_have(evtimer_new(loop, on_event, resolver));
	if (host_fd_open("/etc/hosts", O_RDONLY, &hosts) == 0)
		host_fd_read_all(hosts, HOSTS_FILE_LIMIT, &resolver->hosts);
	return 0;
}

static void read_hosts_line(char *line, const struct net_name *name, struct address_list *out)
{
	char *rest = NULL;
	const char *word = strtok_r(line, " \t\r", &rest);
	struct in6_addr address;
	struct net_name listed;

	if (!word || !net_address_parse(word, &address))
		return;
	while ((word = strtok_r(NULL, " \t\r", &rest)))
		if (net_name_parse(word, strlen(word), &listed) &&
		    text_equal(listed.text, name->text))
			address_list_add(out, &address);
}

static void search_hosts(const char *text, const struct net_name *name, struct address_list *out)
{
	for (const char *hit = text; (hit = strcasestr(hit, name->text));
	     hit = strchrnul(hit, '\n')) {
		const char *line = hit;

		while (line > text && line[-1] != '\n')
			line--;

		scoped_free char *copy = must_have(strndup(line, strcspn(line, "#\n")));

		read_hosts_line(copy, name, out);
	}
}

static struct in6_addr address_of(const struct ares_addrinfo_node *node)
{
	if (node->ai_family == AF_INET6)
		return ((const struct sockaddr_in6 *)node->ai_addr)->sin6_addr;
	return net_address_of_ipv4(
		ntohl(((const struct sockaddr_in *)node->ai_addr)->sin_addr.s_addr));
}

/* IPv4 comes first: where IPv6 is broken, it tends to hang rather than fail. */
static void collect(const struct ares_addrinfo *info, struct resolution *out)
{
	static const int families[] = {AF_INET, AF_INET6};

	for (size_t i = 0; i < ARRAY_LENGTH(families); i++) {
		size_t room = MOST_ADDRESSES / ARRAY_LENGTH(families);

		for (const struct ares_addrinfo_node *node = info->nodes; node && room > 0;
		     node = node->ai_next) {
			if (node->ai_family != families[i])
				continue;

			const struct in6_addr address = address_of(node);

			address_list_add(&out->addresses, &address);
			out->seconds_valid = MIN(out->seconds_valid, node->ai_ttl);
			room--;
		}
	}
}

static void on_answer(void *self, int status, int timeouts, struct ares_addrinfo *info)
{
	scoped_free struct question *question = self;
	struct resolution resolution = {.seconds_valid = INT_MAX};
	const bool is_definite =
		status == ARES_SUCCESS || status == ARES_ENOTFOUND || status == ARES_ENODATA;

	(void)timeouts;
	if (info) {
		collect(info, &resolution);
		ares_freeaddrinfo(info);
	}
	if (resolution.addresses.count == 0)
		resolution.error = is_definite ? ENOENT : EAGAIN;
	question->done(question->self, &resolution);
}

void resolver_ask(struct resolver *resolver, const struct net_name *name, resolver_done *done,
		  void *self)
{
	const struct ares_addrinfo_hints hints = {.ai_flags = ARES_AI_NOSORT};
	struct resolution listed = {.seconds_valid = INT_MAX};

	if (resolver->hosts)
		search_hosts(resolver->hosts, name, &listed.addresses);
	if (listed.addresses.count > 0) {
		done(self, &listed);
		return;
	}

	/* Only a name of one label goes through the search list; any other is asked as it is. */
	scoped_free char *asked =
		text_format("%s%s", name->text, strchr(name->text, '.') ? "." : "");
	struct question *question = must_have(malloc(sizeof(*question)));

	*question = (struct question){done, self};
	ares_getaddrinfo(resolver->channel, asked, NULL, &hints, on_answer, question);
	set_timer(resolver);
}
