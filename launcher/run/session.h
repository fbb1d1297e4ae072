/*
 * The owner of a `cordon session`: a program that holds the other ends of its standard input and
 * output. docs/sessions.md describes what it is told.
 */
#pragma once

#include "launcher/evidence/outcome.h"

struct session {
	struct host_fd tether; /* the sandbox ends once this can be read */
	struct host_fd news;
};

/* Moves standard input and output aside, so that no helper and no guest inherits them. */
int session_open(struct session *out);
void session_close(struct session *session);

void session_tell_start(const struct session *session, const char *name, const char *target);

/* Returns the exit status, since an end that the owner asked for is no failure. */
int session_tell_end(const struct session *session, const struct outcome *outcome, int status);
