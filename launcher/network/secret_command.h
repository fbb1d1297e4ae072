/* One run of a --secret-from command. Nothing here waits for it. */
#pragma once

#include <poll.h>

#include "protocol/egress.h"

struct secret_rule;

/* Zeroed, it is not running. */
struct secret_command {
	pid_t pid;
	const struct secret_rule *secret;
	struct host_fd output; /* none after its end */
	uint64_t deadline;
	char *text;
	size_t size;
};

/* Tells the operator if it fails. `request` is an EGRESS_MINT. */
bool secret_command_start(struct secret_command *run, const struct secret_rule *secret,
			  const struct egress_event *request);

/* Returns the time by which secret_command_advance() is due even if the watch does not fire, or
 * NEVER. */
uint64_t secret_command_watch(const struct secret_command *run, struct pollfd *watch);

/* Returns true once it is over. Then `answer` has the value, or the operator has the cause. */
bool secret_command_advance(struct secret_command *run, struct egress_order *answer);

void secret_command_stop(struct secret_command *run);
