/*
 * Masks secrets in the frames that a WebSocket server sends. A message that arrives in pieces is
 * passed on in fragments of other sizes, as RFC 6455 lets an intermediary do.
 */
#pragma once

#include "netstack-shim/egress/broker/mask.h"

enum {
	WEBSOCKET_LONGEST_HEAD = 10,
	WEBSOCKET_LONGEST_CONTROL = 125,
};

/* Starts zeroed. */
struct websocket {
	uint8_t head[WEBSOCKET_LONGEST_HEAD];
	size_t head_size;
	uint64_t left;	/* of the frame's payload */
	uint8_t opcode; /* for the next fragment that is passed on */
	bool in_message;
	uint8_t control[WEBSOCKET_LONGEST_CONTROL];
	size_t control_size;
};

/* Returns false at a frame that cannot be checked. */
bool websocket_pass(struct websocket *socket, struct mask *mask, struct span input,
		    struct evbuffer *out);
