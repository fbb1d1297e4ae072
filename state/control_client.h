/* The client's side of protocol/control.h. */
#pragma once

#include "base/problem.h"
#include "protocol/control.h"

struct remote {
	struct host_fd socket;
	char *name;
	char *target; /* or NULL */
};

#define REMOTE_NONE ((struct remote){.socket = HOST_FD_NONE})
#define scoped_remote __attribute__((cleanup(remote_close))) struct remote

/*
 * `name` is as for catalog_open(). Waits for a run that is starting or ending, and gives -ESRCH if
 * the sandbox is not running.
 */
int remote_connect(struct remote *remote, const char *name, struct problem *problem);
/* The same, but with no name it passes over the project's sandboxes that are not running. */
int remote_connect_to_running(struct remote *remote, const char *name, struct problem *problem);
/* Says that the sandbox did not answer. */
int remote_refuse_ended(const struct remote *remote, struct problem *problem);
/* `fds` may be NULL. */
int remote_request(const struct remote *remote, struct control_request request,
		   const struct passed_fds *fds, struct problem *problem);

/* Waits for the answer, and returns its code. `tail` is as for supervisor_next_event(). */
int remote_await_answer(const struct remote *remote, struct wire_reader *tail,
			struct problem *problem);

void remote_close(struct remote *remote);
