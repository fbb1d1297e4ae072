/*
 * A running sandbox's socket, in its directory, through which `exec`, `stop` and `allow` reach its
 * launcher. No guest can see that directory.
 *
 * A client's first message is a request. After CONTROL_EXEC it sends orders and hears events, as if
 * the launcher were a supervisor with that one command; EVENT_READY's tail is the limit on output
 * as a u64, a u8 that says whether to defuse it, a u8 for --allow-clipboard and a u64 for --linger.
 * Every client hears the launcher's lines as EVENT_NOTICE. The others are answered by
 * EVENT_FINISHED, with a negative errno as `code` and a line as `object`; after CONTROL_STOP the
 * connection ends when the launcher does, with that answer only if it failed.
 */
#pragma once

#include "launcher/evidence/outcome.h"
#include "launcher/network/network.h"

#define CONTROL_SOCKET "control"

enum {
	CONTROL_VERSION = 1,
	MOST_CLIENTS = 256,
	MOST_DRAINS = 512,
};

enum control_kind {
	CONTROL_EXEC,	 /* with a job's descriptors */
	CONTROL_STOP,	 /* `text` is the client's $GITHUB_STEP_SUMMARY */
	CONTROL_ALLOW,	 /* `text` is the rule */
	CONTROL_DENIALS, /* the answer's tail is JSON */
};

struct control_request {
	uint32_t version;
	enum control_kind kind;
	char text[PATH_MAX];
};

/*
 * The last message after CONTROL_EXEC; an order is one that ends after `order`. It comes with the
 * job's outputs, which the launcher drains from then on.
 */
struct control_farewell {
	struct supervisor_order order;
	bool timed_out;
	bool printed_too_much;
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

/* Binds or connects to the socket in a sandbox's directory, however long its path. */
int control_socket(struct host_fd directory, bool listens, struct host_fd *out);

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

/* The descriptor that describes a job; see protocol/job.h. */
int control_describe_job(const char *directory, char *const *argv, char *const *variables,
			 struct host_fd *out);
