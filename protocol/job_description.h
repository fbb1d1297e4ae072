/* The launcher's look into the description of a job, which protocol/job.h lays out. */
#pragma once

#include "base/fd.h"
#include "base/text.h"

/* Adds the job's words and further variables, or none if the description cannot be read. */
void job_read_description(struct host_fd description, struct text_list *command,
			  struct text_list *variables);

/* Gives the description as init takes it. */
int job_flatten_description(struct host_fd description, struct host_fd *out);
