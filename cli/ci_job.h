/* The name of the sandbox that the steps of one CI job share. */
#pragma once

#include <stdbool.h>

/* From the runner's variables and the target's path. NULL outside a job. The caller frees it. */
char *ci_job_name(const char *target);

/* Whether it has the form of some job's. */
bool ci_job_is_name(const char *name);
