/* What the commands that write JSON share. */
#pragma once

#include <jansson.h>
#include <time.h>

#include "base/fd.h"

/* Masked by mask_text(), and escaped, since JSON cannot hold every byte; or null for NULL. */
json_t *json_of_text(const char *text);
/* Only escaped: for a sandbox's name or path, which no guest chose and other programs use. */
json_t *json_of_identifier(const char *text);
/* As 2030-01-31T12:00:00Z, or null if it is unknown. */
json_t *json_of_time(time_t time);

/* `value` and a newline, for the caller to free. Takes ownership of `value`. */
char *json_render(json_t *value);

/* Writes `value` and a newline, and takes ownership of it. */
int json_write(struct host_fd fd, json_t *value);
/* As json_write(), to standard output. */
void json_print(json_t *value);
