/*
 * A guest that the server starts through the sandbox's control socket, with no `cordon exec` in
 * between. So its output arrives unchanged, also after it has ended, and its session can be
 * stopped.
 */
#pragma once

#include "mcp/sandbox/capture.h"
#include "mcp/sandbox/watches.h"
#include "state/control_client.h"

enum job_phase {
	JOB_STARTING,
	JOB_RUNNING,
	JOB_ENDED,
};

struct job {
	struct remote remote;
	enum job_phase phase;
	bool has_started;
	struct capture output;
	struct capture errors;
	struct capture notices; /* the launcher's lines meanwhile */
	int status;		/* as a shell gives it */
	char *failure;		/* why it did not start or was cut off, not yet escaped; or NULL */
	bool obeys_output_limit;
	uint64_t output_limit;
	pid_t session;
	bool is_stopping;
	uint64_t kill_at;
	uint64_t next_look;
};

#define JOB_NONE                              \
	((struct job){.remote = REMOTE_NONE,  \
		      .output = CAPTURE_NONE, \
		      .errors = CAPTURE_NONE, \
		      .notices = CAPTURE_NONE})

struct job_order {
	const char *sandbox;
	const char *directory; /* empty for the project */
	char *const *argv;
	struct wire_reader input;
	struct host_fd errors; /* its standard error; or none, for that to be captured */
};

/* If one of these fails, the job has ended, with a failure. */
void job_start(struct job *job, const struct job_order *order);
/* Starts no guest. The output is the launcher's list of denials. */
void job_ask_for_denials(struct job *job, const char *sandbox);

void job_watch(const struct job *job, struct watches *watches);
void job_advance(struct job *job);

/* Sends its group SIGTERM, and soon kills its session. `is_stopping` holds until that is empty. */
void job_stop(struct job *job);

/* If it still runs, the launcher kills its process group. */
void job_free(struct job *job);
