/*
 * The one state machine that says why a task is stopped, or is about to be. Every other file in
 * this folder only reports events to it, and asks it for the state.
 *
 *   A call that blocks:  RUNNING > DEFERRED > PARKING > PARKED > WAKING > RUNNING
 *   A tracer request:    RUNNING > DEFERRED > RUNNING > SUSPENDED > RUNNING
 *   An injected call:    SUSPENDED > ENTERING > LEAVING > SUSPENDED
 *   An exec:             RUNNING > EXECING, where it stays: a new task takes this one's place
 *
 * Only a worker defers a call, and only the tracer takes a task out of DEFERRED. The task cannot
 * stop in between, because once a worker has received a call, only a kill ends the caller's wait.
 */
#pragma once

#include "supervisor/guest/task.h"

enum stop_state {
	STOP_RUNNING,	/* cordon does nothing with it, apart from serving its calls */
	STOP_DEFERRED,	/* a worker has left its call for the tracer to answer */
	STOP_PARKING,	/* its call has been answered, and it is on its way to a trap */
	STOP_PARKED,	/* it sleeps in place of its call */
	STOP_WAKING,	/* its wait is over, and it is on its way to a trap */
	STOP_SUSPENDED, /* the tracer keeps it in a ptrace stop */
	STOP_ENTERING,	/* it is on its way into an injected call */
	STOP_LEAVING,	/* it is in an injected call */
	STOP_EXECING,	/* it is in an exec that has been pointed at the loader */
	STOP_STATES,
};

enum stop_event {
	ON_CALL,	   /* a worker has received a call from it */
	ON_DEFER,	   /* the worker leaves that call to the tracer */
	ON_PARK_ANSWER,	   /* the tracer answers a call that has to wait */
	ON_REQUEST_ANSWER, /* the tracer answers a call that has made a request */
	ON_SLEEP,	   /* the tracer sends it to sleep */
	ON_WAIT_OVER,	   /* what it waits for has happened, or its time is up */
	ON_UNPARK,	   /* the tracer sends it back to its call */
	ON_SUSPEND,	   /* it has reached a trap, and the tracer wants to keep it there */
	ON_INJECT,	   /* the tracer sends it to make a call */
	ON_SYSCALL_STOP,   /* it has entered or left an injected call */
	ON_RESUME,	   /* the tracer lets it go */
	ON_EXEC,	   /* the tracer lets its exec run */
	STOP_EVENTS,
};

enum stop_state stop_state_of(const struct task *task);

/* Makes the transition. Returns false, and changes nothing, if the state has none for it. */
bool stop_advance(struct task *task, enum stop_event event);

/* For a worker, after ON_DEFER. The tracer will call `accept`, which must answer the call. */
void stop_hand_to_tracer(struct task *task, void (*accept)(struct task *task));

/* For the tracer. Calls `accept` for each task that has been handed over. */
void stop_accept_deferred(void);
