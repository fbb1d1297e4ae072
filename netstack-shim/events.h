/* What happens to sockets outside any call: passed writes and shutdowns, egress's answers, time. */
#pragma once

#include "netstack-shim/sockets.h"

int events_create(struct net *net);
/* Each event is reported once; then call this again. */
int events_watch_far(struct net *net, struct socket *socket);
int events_watch_shutdown(struct net *net, struct socket *socket);
void events_forget(struct net *net, struct host_fd fd);
/* Has the held sockets checked from time to time, for as long as there are any. */
void events_expect_closes(struct net *net);

/* Does what is due, and waits for nothing. */
void events_serve_ready(struct net *net);
