/* The launcher's side of protocol/control.h: it serves `cordon exec`, `stop` and `allow`, and
 * pauses. */
#pragma once

#include "launcher/evidence/outcome.h"
#include "launcher/run/host_moves.h"
#include "protocol/control.h"
#include "state/sandbox.h"

/* The running sandbox that requests are about. Everything in it is borrowed. */
struct control_target {
	struct host_fd supervisor;
	struct sandbox *sandbox;
	struct host_moves *host_moves;
	struct network *network;
	struct shown_paths *shown;
	struct services *services;
	struct outcome *outcome;
	const char *home; /* the guests' $HOME */
	bool is_for_ci;
	bool allows_clipboard;
};

struct control_server;

#define scoped_control_server __attribute__((cleanup(control_server_free))) struct control_server *

struct control_server *control_server_new(void);

/* Clients can connect from now on, and wait until the target is set. */
int control_server_listen(struct control_server *control, struct host_fd directory);
void control_server_set_target(struct control_server *control, struct control_target target);

/* Call control_server_advance() when this descriptor is readable. */
struct host_fd control_server_descriptor(const struct control_server *control);
void control_server_advance(struct control_server *control);

/* The clients of `cordon watch`, which the caller is to advance. */
struct watchers *control_server_watchers(const struct control_server *control);

/* Whether a client has asked for the sandbox to stop. */
bool control_server_stop_wanted(const struct control_server *control);

/* Starts the command of `run --detach`. It is a job, so that its end is not the sandbox's. */
int control_server_start_detached(struct control_server *control, char *const *command);

/* Passes an event of a job on to its client. */
void control_server_forward(struct control_server *control, const struct supervisor_event *event,
			    struct wire_reader tail);

/* For EVENT_SHOWN, with its code. */
void control_server_note_shown(struct control_server *control, int code);

/*
 * Takes no more requests, records the jobs that are left, and waits for the end of any pause.
 * Clients go on hearing lines.
 */
void control_server_stop_listening(struct control_server *control, struct host_fd directory);

/* Lets `cordon stop` know that the sandbox has lost something. */
void control_server_tell_failure(struct control_server *control);

void control_server_free(struct control_server **owner);

/* For EVENT_JOURNAL_GREW. */
void control_server_note_growth(const struct control_server *control);
