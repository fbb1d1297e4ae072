/* One run of a --secret-from command. Nothing here waits for it. */
#pragma once

#include <poll.h>

#include "protocol/egress.h"

/* Zeroed, it is not running. */
struct mint {
	pid_t pid;
	const struct secret_rule *secret;
	struct host_fd output; /* none after its end */
	uint64_t deadline;
	char *text;
	size_t size;
};

/* Tells the operator if it fails. `request` is an EGRESS_MINT. */
bool mint_start(struct mint *mint, const struct secret_rule *secret,
		const struct egress_event *request);

/* Returns the time by which mint_advance() is due even if the watch does not fire, or NEVER. */
uint64_t mint_watch(const struct mint *mint, struct pollfd *watch);

/* Returns true once it is over. Then `answer` has the value, or the operator has the cause. */
bool mint_advance(struct mint *mint, struct egress_order *answer);

void mint_stop(struct mint *mint);
