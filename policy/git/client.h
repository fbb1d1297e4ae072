/*
 * Asks cordon-review about the host's repositories, which keeps libgit2 out of the launcher. The
 * helper starts at the first question, and stays for the next.
 */
#pragma once

#include "policy/withhold/rule.h"
#include "protocol/git.h"

/* Starts zeroed. */
struct git_client {
	pid_t pid;
	struct host_fd channel;
	bool has_failed;
};

#define scoped_git_client __attribute__((cleanup(git_client_close))) struct git_client

/* A committed_reader, whose `self` is a client. */
bool git_client_read_committed(void *client, const struct withhold_subject *subject,
			       struct wire_writer *out);

/* The path in `core.excludesFile`, for the caller to free; or NULL. */
char *git_client_excludes_file(struct git_client *client, enum git_question kind,
			       const char *target);

void git_client_close(struct git_client *client);
