/* What the HTTP reader makes of some bytes, as a text that can be compared. */
#pragma once

#include "netstack-shim/egress/http/reader.h"

/*
 * Reads one message in pieces of that size, and then the end of the stream. The result has the
 * head, the body and what follows the message, but ends with "refused" at a fault. The caller frees
 * it.
 */
char *http_transcript(enum http_kind kind, struct span input, size_t piece);
