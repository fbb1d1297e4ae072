/* The launcher's side of protocol/control.h. */
#pragma once

#include "launcher/evidence/outcome.h"
#include "launcher/network/network.h"
#include "protocol/control.h"

enum {
	MOST_CLIENTS = 256,
	MOST_DRAINS = 512,
};

struct control {
	struct host_fd bell; /* an epoll set */
	struct host_fd listener;
	struct wire_writer clients;
	struct wire_writer drains;
	uint32_t last_job;
	bool defuses;
	bool allows_clipboard;
	bool stop_wanted;
	/* These are borrowed while it listens. */
	struct host_fd supervisor;
	struct network *network;
	struct outcome *outcome;
};

#define CONTROL_NONE       \
	((struct control){ \
		.bell = HOST_FD_NONE, .listener = HOST_FD_NONE, .supervisor = HOST_FD_NONE})
#define scoped_control __attribute__((cleanup(control_close))) struct control

int control_listen(struct control *control, struct host_fd directory);
/* Call it when the bell is readable. */
void control_advance(struct control *control);
/* For an event of a job. */
void control_forward(struct control *control, const struct supervisor_event *event,
		     struct wire_reader tail);
/* Takes no more requests. Clients go on hearing lines. */
void control_stop_listening(struct control *control, struct host_fd directory);
/* Lets `cordon stop` know that the sandbox has lost something. */
void control_tell_failure(struct control *control);
void control_close(struct control *control);
