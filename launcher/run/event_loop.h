/* The loop while a command runs: events, signals, the time-out and the relays. */
#pragma once

#include "launcher/evidence/outcome.h"

struct event_loop_config {
	struct host_fd channel; /* to the supervisor; or, for `exec`, to the launcher */
	struct streams *streams;
	struct host_fd signals;	 /* from signals_catch() */
	struct outcome *outcome; /* it gives the time-out */
	char **account;		 /* for `exec`, or NULL: gets the tail of EVENT_JOB_ACCOUNT */

	/* `exec` leaves the rest empty, but for `signals_stop` and `observe`. */
	pid_t supervisor;
	struct network *network;
	struct control_server *control;
	struct trace_printer *printer; /* or NULL */
	bool is_detached;
	bool signals_stop; /* SIGINT, SIGTERM and SIGHUP end the sandbox, whatever the command does
			    */
	const struct host_fd *tether; /* or NULL; the sandbox is stopped once it can be read */
	bool keeps_nothing;	      /* so that stop need not let the guests finish */
	/* Called for each event, if set. Returns false to end the sandbox. */
	bool (*observe)(void *self, const struct supervisor_event *event);
	void *self;
};

/* Returns when the command has ended, any supervisor has been reaped, and all output is out. */
void event_loop_run(const struct event_loop_config *config);
