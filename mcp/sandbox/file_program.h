/* The program of mcp/files/, which the build embeds. */
#pragma once

#include "mcp/sandbox/job.h"

/* Adds it to the rules of --allow-exec, if there are any. It can start no other program. */
int file_program_allow(struct text_list *allowed, struct problem *problem);

/* A memfd that holds it, to be a job's standard error. */
int file_program_open(struct host_fd *out);

/* Starts it as a guest, for a request of protocol/file_tools.h. */
int file_program_start(struct job *job, const char *sandbox, const char *operation,
		       const char *path, const struct wire_writer *request);
