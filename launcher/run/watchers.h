/* The launcher's side of `cordon watch`: its recent lines, and the clients that follow them. */
#pragma once

#include <poll.h>

#include "base/fd.h"

enum {
	MOST_WATCHERS = 8
};

struct network;
struct watchers;

struct watchers *watchers_new(void);

/* Takes ownership of `socket`, unless there are too many. It gets the earlier lines first. */
void watchers_add(struct watchers *watchers, struct host_fd *socket, bool can_answer);

/* `line` is masked, and not yet escaped. */
void watchers_tell(struct watchers *watchers, const char *line);

void watchers_watch(const struct watchers *watchers, struct pollfd watches[MOST_WATCHERS]);

/* Call it after every wait, once the network has advanced. It passes on questions and answers. */
void watchers_advance(struct watchers *watchers, const struct pollfd watches[MOST_WATCHERS],
		      struct network *network);

void watchers_free(struct watchers **owner);
