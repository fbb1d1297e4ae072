/* The program of mcp/files/, which the build embeds. */
#pragma once

#include "mcp/sandbox/job.h"

/* Its SHA-256, as a rule of --allow-exec. The caller frees it. NULL after a problem. */
char *file_program_rule(struct problem *problem);

/* Starts it as a guest, for a request of protocol/file_tools.h. */
int file_program_start(struct job *job, const char *sandbox, const char *operation,
		       const char *path, const struct wire_writer *request);
