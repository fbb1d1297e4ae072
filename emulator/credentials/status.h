/* The lines of /proc/PID/status that tell of credentials. */
#pragma once

#include "protocol/credentials.h"

/* Writes the line that replaces this one of /proc/PID/status. Returns false if it has none. */
bool credentials_write_status(const struct credentials *credentials, const char *line,
			      struct wire_writer *out);
