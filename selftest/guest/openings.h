/* Using what a scene of canaries/openings.h has allowed. */
#pragma once

#include "selftest/common/brief.h"

/* Connects to the canary listener, by the allowed name if there is one. */
int reach_listener(const struct brief *brief);

/* Sends the bytes there in two pieces, cut at `cut`. */
void send_split(const struct brief *brief, const void *bytes, size_t size, size_t cut);

/* Sends an HTTP request that starts with `line` and has these further fields, each with its CRLF.
 */
void send_request(const struct brief *brief, const char *line, const char *fields);

/* Sends the bytes at once, and reads to the end. Returns whether a reply began with status 200. */
bool exchange(const struct brief *brief, const char *requests);
