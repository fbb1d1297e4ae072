/*
 * cordon's own lines. Each is escaped as a whole, so no caller can forget that a guest chose part
 * of it.
 */
#pragma once

#include <stdbool.h>

/* Appends later lines to the file at `path`, in place of standard error. */
int say_to_file(const char *path);

/* Whether a line can be written now without waiting for a reader. */
bool say_is_ready(void);

__attribute__((format(printf, 1, 2))) void say(const char *format, ...);
