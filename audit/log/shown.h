/*
 * Makes a log's text fit to be shown. All that is kept for showing has passed through here, so it
 * is valid UTF-8 on one line, with nothing that moves a cursor. The caller frees the results.
 */
#pragma once

#include <jansson.h>

/*
 * At most `room` bytes, which must be 8 or more. Dots stand for what is left out of the middle.
 * cordon has escaped the text of its own logs already, and that stays as it is.
 */
char *shown_text(const char *text, size_t room);

/* A list of arguments as a command line, which is cut at its end. `name` stands for the first. */
char *shown_command(const char *name, const json_t *arguments, size_t room);

/* Cuts text that is already fit to be shown at its end. */
char *shown_start(const char *shown, size_t room);
