/* What happens to sockets outside any call: passed writes and shutdowns, egress's answers, time. */
#pragma once

#include "netstack-shim/sockets.h"

int events_init(void);
/* Each event is reported once; then call this again. */
int events_watch_far(struct socket *socket);
int events_watch_shutdown(struct socket *socket);
void events_forget(struct host_fd fd);
/* Has the held sockets checked from time to time, for as long as there are any. */
void events_expect_closes(void);

/* Does what is due, and waits for nothing. */
void events_serve_ready(void);
