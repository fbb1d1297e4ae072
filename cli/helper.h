/* Commands that are programs of their own, which keeps their libraries out of `cordon run`. */
#pragma once

#include "base/fd.h"
#include "base/problem.h"
#include "base/wire.h"
#include "protocol/helper.h"

/* For a helper that starts others: `cordon` is the path that it was given, and is borrowed. */
void helper_act_for(const char *cordon);
/* The path of `cordon`, which the caller frees; or NULL. */
char *helper_find_cordon(struct problem *problem);

/* The path of `cordon-NAME`, which the caller frees; or NULL. */
char *helper_find(const char *name, struct problem *problem);

/*
 * Replaces this process with `cordon-NAME`, where NAME is argv[0]. Its arguments are the path of
 * this program, then the rest of `argv`. Returns an exit status if that fails.
 */
int helper_execute(char **argv);

/* The same for a helper with several commands, which gets all of `argv`. */
int helper_delegate(const char *name, char **argv);
/* A helper's last step. Returns `status`, unless standard output could not be written. */
int helper_flush(int status);

/*
 * Runs it as a child, whose lines go where cordon's own do, and returns its exit status; or
 * STATUS_FAILED after printing why there is none. `output`, if not NULL, gets its standard output.
 */
int helper_run(char **argv, char **output);

/* Each is 0 where there is no bound. */
struct helper_bounds {
	uint64_t deadline;
	uint64_t cpu_seconds;
	uint64_t memory;
};

/* As helper_run(), for a helper that prints only at its end, and may be killed at any moment. */
int helper_run_within(char **argv, struct helper_bounds bounds, char **output);

/* Starts it as a child, which the caller reaps, with `output` as its standard output. */
int helper_start(char **argv, struct host_fd output, pid_t *pid);

/* Runs it as a child, and appends its answer to `answer`, or takes over its problem. */
int helper_ask(char **argv, struct wire_writer *answer, struct problem *problem);
/* The helper's side: prints the problem if there is one, else the answer. Returns the status. */
int helper_answer(const struct wire_writer *answer, const struct problem *problem);
