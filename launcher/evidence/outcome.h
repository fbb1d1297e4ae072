/* How a run went: what the summary, the report and the exit status are made of. */
#pragma once

#include <jansson.h>

#include "base/problem.h"
#include "base/text.h"
#include "launcher/evidence/audit_log.h"
#include "launcher/evidence/facts.h"
#include "launcher/evidence/profile_use.h"
#include "launcher/evidence/report_file.h"
#include "protocol/supervisor.h"

enum cause {
	CAUSE_FAILED, /* cordon did; `problem` says how */
	CAUSE_EXITED,
	CAUSE_SIGNALED,
	CAUSE_TIMEOUT,
	CAUSE_HANGUP, /* the terminal went, and the command had to be killed */
	CAUSE_NOT_FOUND,
	CAUSE_CANNOT_EXECUTE,
	CAUSE_LIMIT,	  /* `usage` says which */
	CAUSE_STOPPED,	  /* by `cordon stop`, or by a signal to a detached sandbox or a CI job */
	CAUSE_UNFINISHED, /* stands in the record until the end is known */
};

enum denied_action {
	DENIED_READ,
	DENIED_RESOLVE,
	DENIED_CONNECT,
	DENIED_SEND,
	DENIED_REQUEST,
	DENIED_EXECUTE,
	DENIED_TRACE,
	DENIED_NAMESPACE,
};

struct denial {
	enum denied_action action;
	char *program;
	char *object;
	char *remedy;	 /* the option that would allow it, as shell words; or NULL */
	bool is_for_log; /* a repeat, or past a cap */
};

/* Starts zeroed, as a failure. */
struct outcome {
	enum cause cause;
	struct problem problem;
	int wait_status;   /* the command's, if `finished` */
	int exec_error;	   /* an errno, if the command could not be started */
	char *interpreter; /* then, the one that was missing; or NULL */

	bool started; /* the sandbox stood, with `walls` */
	bool finished;
	bool went_unanswered; /* cordon gave up waiting for the sandbox */
	bool target_changed;
	struct sandbox_walls walls;
	uint64_t elapsed; /* milliseconds */
	uint64_t timeout;
	uint64_t deadline;	    /* of the time-out, once the clock runs; else 0 */
	uint64_t linger;	    /* how long leftover processes may go on working */
	struct limits limits;	    /* with their defaults */
	unsigned limits_hit;	    /* a bit for each kind */
	uint64_t killed_for_memory; /* how many, under --on-memory process */
	bool in_cgroup;
	bool is_quiet;
	bool has_root;		       /* --root was given, or a line has named it */
	const struct text_list *muted; /* the patterns of --mute; borrowed, or NULL */
	struct sandbox_usage usage;
	int stop_signal;
	struct text_list programs;   /* that ran, each once, up to a cap; only with an audit log */
	json_t *missed;		     /* for `learn` */
	const struct layout *layout; /* borrowed while the sandbox runs */

	struct denial *denials;
	size_t denial_count;
	uint64_t denials_omitted; /* repeated, or past a cap */
	json_t *told_denials[2];  /* the supervisor's, of reads and of the rest, as sets; or NULL */
	json_t *latest_denials;	  /* see denials_begin_command(); NULL before that */
	uint64_t denial_clock;	  /* counts those that it has taken */
	struct audit audit;
	struct facts facts;
	struct text_list decoy_reads; /* the lines that were printed, up to a cap */
	struct text_list decoy_sends; /* the same */
	struct report_file report;
	const char *job;	 /* the sandbox that the steps of --ci share; borrowed, or NULL */
	json_t *steps;		 /* see steps.h; NULL before the first */
	size_t own_steps;	 /* how many this run has added */
	uint64_t steps_omitted;	 /* the earliest, past a cap */
	struct text_list hosts;	 /* that were reached, each once, up to a cap */
	struct text_list copies; /* the files that guests read an altered copy of */
	struct text_list hints;	 /* lines for the summary, should the command fail */
	char *refused_call;	 /* one more, or NULL */
	struct profile_use calls;

	char *target;
	json_t *changes;	/* the counts, if they were taken */
	bool is_count_recalled; /* they are an earlier run's; see state/last_count.h */
	size_t uncounted_changes;
	char *kept_name; /* of the sandbox, if it is kept */
	char *kept_path;
};

#define scoped_outcome __attribute__((cleanup(outcome_free))) struct outcome

void outcome_start_clock(struct outcome *outcome, uint64_t timeout);

/* Under --on-memory process. `event` is NULL if it was the kernel that chose. */
void outcome_note_killed(struct outcome *outcome, const struct supervisor_event *event);

/* Records and prints that a limit was hit, once. A limit that has `ended` the run becomes its
 * cause. */
void outcome_hit_limit(struct outcome *outcome, enum limit_kind told, bool ended);

/*
 * For work or output that was lost. The run fails, unless the command has failed for a reason of
 * its own. Returns true if `problem` became the run's, which is printed at the end; else prints it
 * now.
 */
bool outcome_lose(struct outcome *outcome, const struct problem *problem);

int outcome_exit_status(const struct outcome *outcome);

void outcome_free(struct outcome *outcome);
