/*
 * Tracer requests: the parts of a call that need ptrace, which only the tracer may use.
 *
 * The tracer suspends the caller on its way out of the call, and runs one request at a time. It
 * never waits for one. A request is a chain of steps: a step that has to wait names the step that
 * comes next and returns, and the tracer's loop goes on with the other tasks.
 */
#pragma once

#include "supervisor/ptrace/suspend.h"

struct request {
	struct task *caller;
	uint64_t arguments[6]; /* the steps may keep their own notes here */
	long result;	       /* of the latest injected call */
};

/*
 * Returns the result of the caller's call, or RESTART_ALWAYS to have the call made again, or what
 * request_inject() or request_wait() has returned. Only the first step can count on the caller
 * being alive. No lock is held.
 */
typedef long request_step(struct request *request);

/* For a handler, which holds `serving`. Returns CALL_DEFERRED, or an error. */
long request_submit(struct task *task, request_step *first, const uint64_t arguments[6]);

/* For the tracer: a request with no caller. Returns false while another is under way. */
bool request_start(request_step *first);

/* Injects a call into a suspended thread, which must stay referenced, and then runs `next`. */
long request_inject(struct task *thread, long number, const uint64_t arguments[6],
		    request_step *next);

struct offer {
	struct host_fd file; /* borrowed until the next step */
	int number;	     /* of the descriptor that it replaces, or -1 for a new one */
	bool close_on_exec;
};

/* As request_inject(), with a call that takes the offer. A new number is that call's result. */
long request_offer(struct task *thread, struct offer offer, request_step *next);
/* Serves that call, which is REPLACE_FD_REQUEST. */
long request_serve_offer(struct task *task);

/* A last step, for a request that has kept its result there. */
request_step request_return_first_argument;

/* Runs `next` after the tracer's next turn, which comes within `milliseconds`. */
long request_wait(int milliseconds, request_step *next);

/*
 * For the tracer. Runs every step that can run, and calls `on_result` for each call that has got
 * its result. Returns a time-out for poll.
 */
int requests_advance(void (*on_result)(struct task *caller, long result));
