/*
 * cordon's own lines. Each is escaped as a whole, so no caller can forget that a guest chose part
 * of it.
 */
#pragma once

#include "base/fd.h"

/* Appends later lines to the file at `path`, in place of standard error. */
int say_to_file(const char *path);
/* Borrowed. */
struct host_fd say_destination(void);

/*
 * A guest can fill standard error, and that must not hold up the time-out. Between these two calls,
 * lines that cannot be written at once are queued.
 */
void say_stop_waiting(void);
void say_resume_waiting(void);

/* Writes as much of that queue as takes no waiting. */
void say_catch_up(void);

__attribute__((format(printf, 1, 2))) void say(const char *format, ...);
