/*
 * cordon's own lines. Each is masked and escaped as a whole, so no caller can forget that a guest
 * chose part of it.
 */
#pragma once

#include <stdint.h>

#include "base/fd.h"

/* Appends later lines to the file at `path`, in place of standard error. */
int say_to_file(const char *path);
/* If a line could not be written there, returns why, and later lines go to standard error. */
int say_check_file(void);
/* Borrowed. */
struct host_fd say_destination(void);

/*
 * A guest can fill standard error, and that must not hold up the time-out. From this call until
 * say_resume_waiting(), lines that cannot be written at once are queued.
 */
void say_stop_waiting(void);
/* No line waits for its reader much past `deadline`, which may be NEVER. */
void say_resume_waiting(uint64_t deadline);

/* Writes as much of that queue as takes no waiting. */
void say_catch_up(void);

__attribute__((format(printf, 1, 2))) void say(const char *format, ...);

/* With no prefix. The caller has masked and escaped it. */
void say_as_it_is(const char *text);
/* Waits for the queue to empty, for a caller whose lines have no bound. */
void say_flush(uint64_t deadline);

/* A guest's standard error, on its way through a relay. The parts are borrowed. */
struct say_stream {
	const struct host_fd *to;
	struct ci_escaper *escaper;
	struct backlog *backlog;
};

/*
 * Keeps later lines from reading as a CI runner's commands. They join `stream`, if it is not NULL,
 * until say_past_relay(): a line in the middle of a guest's would hide where lines start.
 */
void say_escape_for_ci(const struct say_stream *stream);
void say_past_relay(void);

/* Control sequences to put around each line, so that a guest's attributes cannot hide it. */
struct say_frame {
	char before[32];
	char after[320];
};

/* The frame is borrowed until the next call, and may be NULL. */
void say_framed(const struct say_frame *other);

/* It may keep a finished line, and print it later with say_as_it_is(). */
struct say_holder {
	bool (*keeps)(void *self, const char *line);
	void *self;
};

void say_held_by(struct say_holder other);

struct say_listener {
	void (*hear)(void *self, const char *unescaped);
	void *self;
};

void say_also_to(struct say_listener other);
