/*
 * One brokered connection. Its requests are served strictly in turn: the next head is not looked at
 * before the last reply has ended. upstream.c carries a request, downstream.c its reply, and
 * session.c moves the bytes.
 */
#pragma once

#include "netstack-shim/egress/broker/broker.h"
#include "netstack-shim/egress/broker/link.h"
#include "netstack-shim/egress/broker/request_filter.h"
#include "netstack-shim/egress/broker/rewrite.h"
#include "netstack-shim/egress/broker/vault.h"
#include "netstack-shim/egress/broker/websocket.h"

enum session_stage {
	SESSION_IDLE,	  /* until the head of a request is whole */
	SESSION_SECURING, /* it is allowed, and the server has yet to prove who it is */
	SESSION_MINTING,
	SESSION_SENDING, /* the head has gone; from here on a reply may come */
	SESSION_SENT,
	SESSION_WEBSOCKET,
	SESSION_CLOSING, /* the guest gets what waits, and whatever it sends is dropped */
};

/* One request and its reply. */
struct exchange {
	struct terms terms;
	uint64_t secrets; /* a bit for each that it uses */
	char *values[NET_MOST_SECRETS];
	struct wish wish;
	struct mask mask;
	bool needs_record; /* in the audit log */
	bool is_answered;  /* the head of the final reply has been passed on */
};

struct session {
	struct egress *egress;
	struct broker_client client;
	struct link guest;
	struct link server;
	struct event *next_turn;
	struct event *patience; /* with the server's handshake */
	enum session_stage stage;
	bool is_reused;
	bool is_cut; /* a reply could not be finished */
	struct http_message request;
	struct http_message reply;
	struct exchange exchange;
	struct websocket websocket;
};

/* Takes both descriptors. The client's `ended` is never called before this returns. */
void session_start(struct egress *egress, struct broker_client client, struct host_fd *guest,
		   struct host_fd *server, bool is_tls);

/* Asks for a turn, from outside one. */
void session_wake(struct session *session);

/* Takes one step towards the server. Returns false if there was none to take. */
bool upstream_step(struct session *session);
/* Takes one step towards the guest. Returns false if there was none to take. */
bool downstream_step(struct session *session);

/* exchange.c */
void exchange_begin(struct session *session);
/* Also wipes its values. */
void exchange_end(struct session *session);
/* Once for each request. `status` is 0 if no reply came. */
void exchange_record(struct session *session, unsigned status);
/* Tells the guest and the operator of a refusal, and ends the connection. */
void exchange_refuse(struct session *session, const struct request_verdict *verdict);
/* Tells the guest and the operator of a failure, and ends the connection. */
__attribute__((format(printf, 2, 3))) void exchange_fail(struct session *session,
							 const char *format, ...);
void exchange_close(struct session *session);
