/*
 * A running sandbox's socket, in its directory, through which `exec`, `stop`, `allow` and `watch`
 * reach its launcher. No guest can see that directory.
 *
 * A client's first message is a request. After CONTROL_EXEC it sends orders and hears events, as if
 * the launcher were a supervisor with that one command; protocol/job_terms.h has EVENT_READY's
 * tail. Every client hears the launcher's lines as EVENT_NOTICE. The others are answered by
 * EVENT_FINISHED, with a negative errno as `code` and a line as `object`; after CONTROL_STOP the
 * connection ends when the launcher does, with that answer only if it failed.
 */
#pragma once

#include "protocol/supervisor.h"

#define CONTROL_SOCKET "control"
/* The client will send its last message as soon as the job has ended. */
#define CONTROL_AWAIT_CLIENT "await"

enum {
	CONTROL_VERSION = 1,
};

enum control_kind {
	CONTROL_EXEC,	   /* with a job's descriptors; `text` may be CONTROL_AWAIT_CLIENT */
	CONTROL_STOP,	   /* `text` is the client's $GITHUB_STEP_SUMMARY */
	CONTROL_ALLOW_NET, /* `text` is the rule; the answer's tail is any caveat */
	CONTROL_DENIALS,   /* the answer's tail is JSON */
	/*
	 * See pause.h. The answer is one byte with two descriptors: the socket, and the sandbox's
	 * directory, whose lock then lasts even if the launcher does not. The pause lasts until the
	 * client hangs up. During another pause, the launcher hangs up at once.
	 */
	CONTROL_PAUSE,
	/* From then on the client hears only watch_messages, until the launcher ends. */
	CONTROL_WATCH,
	CONTROL_WATCH_AND_ANSWER, /* the same, and somebody is there to send a watch_answer */
	CONTROL_ALLOW_HTTP,	  /* `text` is the rule */
	CONTROL_ALLOW_READ, /* `text` is an absolute path; the answer -EAGAIN means to ask again */
	CONTROL_PUBLISH, /* `text` is the value; the answer's tail has u32s: each host's port, and
			    its guest's */
	CONTROL_HOME,	 /* the answer's tail is the guests' $HOME */
};

struct control_request {
	uint32_t version;
	enum control_kind kind;
	char text[PATH_MAX];
	uint64_t deadline; /* of CONTROL_EXEC, on the monotonic clock in milliseconds; or 0 */
};

/*
 * The last message after CONTROL_EXEC; an order is one that ends after `order`. It comes with the
 * job's outputs, which the launcher drains from then on. The launcher records the step, and hangs
 * up.
 */
struct control_last_message {
	struct supervisor_order order;
	bool timed_out;
	bool printed_too_much;
	uint8_t stop_signal; /* with which the client was cancelled; or 0 */
	bool has_failed;     /* the client itself, as when it has lost output */
};

enum watch_kind {
	WATCHED_START,
	WATCHED_LINE,
	/* `program` waits to connect to `text`. Any earlier question is over. */
	WATCHED_QUESTION,
};

/* It is sent without the unused part of `text`. A guest may have chosen the texts. */
struct watch_message {
	enum watch_kind kind;
	uint64_t question; /* its number, or 0 if none is open any more */
	char program[256];
	char text[4 * PATH_MAX];
};

struct watch_answer {
	uint64_t question;
	uint64_t is_yes;
};

/* Binds or connects to the socket in a sandbox's directory, however long its path. */
int control_socket(struct host_fd directory, bool listens, struct host_fd *out);

/* The descriptor that describes a job; see protocol/job.h. */
int control_describe_job(const char *directory, char *const *argv, char *const *variables,
			 struct host_fd *out);
