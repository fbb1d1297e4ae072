/*
 * What a run needs from the host's repositories. policy/git/client.h has the other side, and the
 * messages.
 */
#pragma once

#include "policy/withhold/rule.h"

/* A committed_reader. */
bool git_read_committed(void *unused, const struct withhold_subject *subject,
			struct wire_writer *out);

/* Answers on standard output, which is a socket, until the other side closes it. */
int git_serve(void);
