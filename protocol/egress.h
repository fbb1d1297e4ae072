/* What the launcher gives the egress process, and what it hears back. */
#pragma once

#include "base/fd.h"
#include "base/wire.h"
#include "protocol/net_settings.h"
#include "protocol/uplink.h"

/* The egress process's descriptors. The first three are /dev/null. */
enum {
	EGRESS_PLAN_FD = 3,
	EGRESS_EVENTS_FD,
	EGRESS_UPLINK_FD,
	/* A file for the broker's certificate, as a string, and Java's trust store, as bytes. */
	EGRESS_TRUST_FD,
	EGRESS_FIRST_LISTENER_FD,
	EGRESS_MOST_LISTENERS = 2 * NET_MOST_PUBLISHED,
};

enum {
	EGRESS_MOST_MINTS = 8, /* at once */
	EGRESS_PATH_SIZE = 2048,
};

struct egress_plan {
	/* `sockets` holds absolute paths with their links resolved. `publish` does not travel. */
	struct net_settings settings;
	const char *proxy; /* the operator's HTTPS_PROXY and NO_PROXY, or "" */
	const char *no_proxy;
	uint16_t guest_ports[EGRESS_MOST_LISTENERS]; /* where each listener leads */
	size_t listener_count;
	bool is_audited;
	struct text_list decoy_marks; /* spellings of the text that every decoy holds */
	uint64_t first_number; /* of its connections, above any that a predecessor gave out */

	/* For the broker. The roots are PEM. */
	struct text_list placeholders;	/* one for each secret, in the order of struct net_rules */
	struct text_list values;	/* the same; "" where a command gives it */
	const char *system_roots;	/* which guests trust too */
	const char *host_roots;		/* the operator's SSL_CERT_FILE, or else the same */
	struct text_list further_roots; /* the content of each --ca-file */
};

void egress_plan_encode(const struct egress_plan *plan, struct wire_writer *out);

/* Reads EGRESS_PLAN_FD. What `out` points to lasts as long as the process. */
int egress_plan_receive(struct egress_plan *out);

enum egress_event_kind {
	EGRESS_READY,  /* it is confined, and serves the uplink */
	EGRESS_FAILED, /* it could not start, for `reason`. Last. */
	EGRESS_NOTICE, /* `reason` is a line for the operator */
	EGRESS_DONE,   /* with an order that is neither an answer nor a secret */
	/* `program` waits to connect to `object`. No other follows before EGRESS_ORDER_ANSWER. */
	EGRESS_QUESTION,
	/* A request for `verb`, `object` and `path` needs the one value in `secrets`; `id` is a
	 * slot. */
	EGRESS_MINT,
	/* Connection `id` leads to `object`. Without an audit, only the first to each is told. */
	EGRESS_CONNECTED,
	EGRESS_DISCONNECTED,
	EGRESS_REQUEST,
	/* `program` looks up the name `object`, for which guests get `address`, or nothing. Only
	 * for an audit. */
	EGRESS_RESOLVED,
	/* `program` has put a decoy's text into the name `object`, or, if `id` is a connection,
	 * sent it there. */
	EGRESS_SENT_DECOY,
	/* `program` could not connect to `object`, for the errno `id`. Only for an audit. */
	EGRESS_UNREACHED,
	EGRESS_OMITTED, /* `id` more refusals were not told */
	/* `program` found no listener at `object`, on the loopback; `remedy` opens the host's. */
	EGRESS_UNHEARD,
	/* `program` was refused `object`. `reason` and `remedy` may be empty. */
	EGRESS_DENIED_RESOLVE,
	EGRESS_DENIED_CONNECT,
	EGRESS_DENIED_SEND,
	EGRESS_DENIED_REQUEST,
};

enum egress_route {
	ROUTE_OUTBOUND,
	ROUTE_SOCKET,
	ROUTE_PUBLISHED,
};

/* Bytes, as the guest sees it. */
struct traffic {
	uint64_t sent;
	uint64_t received;
};

/* A guest may have chosen any of these texts. */
struct egress_event {
	enum egress_event_kind kind;
	char program[256];
	pid_t pid;	 /* of that program, or 0 */
	bool is_for_log; /* a repeat, or past a cap: it gets no line */
	char object[512];
	char reason[768]; /* of a denial: a clause to follow the object */
	char remedy[768]; /* an option, as shell words */
	uint64_t id;
	enum egress_route route;
	char address[64]; /* of the real peer */
	struct traffic traffic;
	char verb[NET_VERB_SIZE];
	char path[EGRESS_PATH_SIZE];
	uint32_t status;
	uint64_t secrets; /* a bit for each */
};

#define EGRESS_SET(field, text) egress_set_text(field, sizeof(field), text)

/* Cuts `text`, which may be NULL, to fit. */
void egress_set_text(char *field, size_t size, const char *text);

void egress_event_set_sender(struct egress_event *event, const struct sender *sender);

/* Leaves out the query, where programs put tokens of their own. */
void egress_event_set_path(struct egress_event *event, const char *target);

enum egress_order_kind {
	EGRESS_ORDER_ALLOW,	 /* `text` is a rule */
	EGRESS_ORDER_ALLOW_HTTP, /* likewise */
	EGRESS_ORDER_PUBLISH,	 /* with a listener, which leads to the port `id` */
	EGRESS_ORDER_RETIRE,	 /* a successor takes all that is new */
	EGRESS_ORDER_ANSWER,
	EGRESS_ORDER_MINTED, /* for slot `id`; if `is_yes`, `text` may be kept for `seconds` */
};

/* From the launcher, on the channel of the events. */
struct egress_order {
	enum egress_order_kind kind;
	uint64_t id;
	bool is_yes;
	uint32_t seconds;
	char text[SECRET_LONGEST + 1];
};
