/*
 * The supervisor's events and the launcher's orders. Every text
 * in an event may have been chosen by a guest, so it is escaped before it is shown.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/fd.h"
#include "base/seqpacket.h"
#include "base/sha256.h"
#include "base/wire.h"
#include "protocol/limits.h"

/* The second walls that the host offered and that are up. */
struct sandbox_walls {
	int32_t landlock_abi; /* 0 without Landlock; else it confines supervisor and guests */
	bool supervisor_filter;
	bool sync_wake_up; /* speed only */
};

enum supervisor_event_kind {
	/* The sandbox stands and the command is about to start: `walls`. */
	EVENT_READY,
	/* Set-up failed at `step` with errno `code`; `object` is the path, if any. Last. */
	EVENT_FAILED,
	/*
	 * The command could not be executed: errno `code`. With ENOENT, `object` is the missing
	 * interpreter, or empty if the command itself is missing. EVENT_FINISHED follows.
	 */
	EVENT_NOT_STARTED,
	/* `program` was refused the withheld file `object`. Once for each, up to a cap. */
	EVENT_DENIED_READ,
	/* A guest opened a copy that differs from the file `object`; `code` is the verdict. */
	EVENT_SERVED_COPY,
	/* `program` asked for more of ptrace than there is. Once for each, under the same cap. */
	EVENT_DENIED_TRACING,
	/* `program` asked for a namespace. Likewise. */
	EVENT_DENIED_NAMESPACE,
	/* `program` may not start `object`, with `digest`, for exec_verdict `code`. Capped too. */
	EVENT_DENIED_EXEC,
	/* The command's own exec has succeeded. `pid` is that command, and its process group. */
	EVENT_STARTED,
	/*
	 * The command of a job has ended, with wait status `code`. `pid` is its session, and the
	 * tail is as for EVENT_PROCESSES.
	 */
	EVENT_JOB_ENDED,
	/* A call was refused for the limit_kind `code`. Once for each. */
	EVENT_LIMIT,
	/*
	 * `pid` now runs `object`, with `digest`. The tail is a u32 of its parent, the path of its
	 * script as a string, which may be empty, that script's digest, and the bytes of its
	 * arguments. `code` is 1 if those were cut.
	 */
	EVENT_EXECUTED,
	/* `pid` made the vfs_change_kind `code` at `object`. The tail is the other path. */
	EVENT_CHANGED,
	/* A guest found nothing at `object`, which it wanted to open or run if `code` is 1. */
	EVENT_MISSED,
	/* The tail is a record of protocol/trace_record.h. */
	EVENT_TRACED,
	/* From a launcher to `cordon exec` only: `object` is one of its lines. */
	EVENT_NOTICE,
	/* Too many execs failed to run the loader, so every guest is being killed. */
	EVENT_TAMPERED,
	/* A socket was refused, for the cap of `code` sockets or, if that is 0, for want of
	 * descriptors. Once. */
	EVENT_OUT_OF_SOCKETS,
	/* The command was stopped by signal `code`. Send it SIGCONT to go on. */
	EVENT_STOPPED,
	/* Every guest is gone. `code` is the command's wait status; `target_changed`; `usage`.
	 * Last. */
	EVENT_FINISHED,
	/* The answer to ORDER_LIST_PROCESSES. The tail holds the pid_t of each guest. */
	EVENT_PROCESSES,
	/*
	 * The sandbox's own command has ended, with wait status `code`, and has left other
	 * processes; the tail is as for EVENT_PROCESSES. The sandbox stays until they are gone, or
	 * ORDER_END.
	 */
	EVENT_COMMAND_ENDED,
	/* The answer to ORDER_SHOW: errno `code`, or 0. */
	EVENT_SHOWN,
	/* `program` made the call named `object`, which the table refuses with errno `code`. Once
	 * each, up to a cap. */
	EVENT_REFUSED_CALL,
	/* `program` opened the decoy that the guests know as `object`. */
	EVENT_OPENED_DECOY,
	/* A crash of protocol/crash.h has been answered, so its line is due. */
	EVENT_CRASHED,
	/* `program`, which is one of protocol/root_programs.h, has failed. Once for each. */
	EVENT_LACKED_ROOT,
	/* The journal has grown by JOURNAL_STEP_BYTES, and may be worth writing anew. */
	EVENT_JOURNAL_GREW,

	/* The rest are sent only for an audit log, as EVENT_EXECUTED and EVENT_CHANGED are. */

	/* `pid` is new. `code` is its parent, or 0 if it is a command. */
	EVENT_FORKED,
	/* `pid` has ended, with wait status `code`. */
	EVENT_ENDED,
	/*
	 * `program` used the path `object`, with errno `code` or 0. The tail is a u8 of its
	 * path_access, the call's name, and the directory where a relative path starts.
	 */
	EVENT_ATTEMPTED,
	/* `program` listens at the socket address that the tail holds. */
	EVENT_LISTENING,

	/* Under --on-memory process: `program`, which is `pid`, is about to be killed. */
	EVENT_KILLED_FOR_MEMORY,
	/*
	 * From a launcher to `cordon exec` only, as its job or the sandbox ends. The tail is a
	 * string of JSON, with the `denials` during the job, and the `sandbox_cause` if that is
	 * ending.
	 */
	EVENT_JOB_ACCOUNT,
};

enum path_access {
	ACCESS_LOOK,
	ACCESS_READ,
	ACCESS_WRITE, /* or any call that is none of the usual questions */
};

enum setup_step {
	STEP_PROC,    /* /proc is missing, or belongs to another pid namespace */
	STEP_LOADER,  /* making the loader's executable memfd */
	STEP_SCRATCH, /* opening the scratch layer: EPROTONOSUPPORT if newer, EBADMSG if damaged */
	STEP_VIEW,    /* opening a part of the view */
	STEP_DIRECTORY, /* entering the start directory */
	STEP_WALLS,	/* dropping capabilities, Landlock, the supervisor's own filter */
	STEP_PTRACE,	/* tracing init, or reading its memory */
	STEP_FILTER,	/* the guests' filter: EBUSY under another listener, EINVAL before 5.19 */
	STEP_TERMINAL,
	STEP_CGROUP,
	STEP_RESOURCES, /* processes, threads, descriptors or memory */
	STEP_PLAN,	/* reading the plan: EPROTONOSUPPORT if it is of another version */
};

struct sandbox_usage {
	uint64_t cpu_time;    /* milliseconds; 0 unless it was measured */
	uint64_t peak_memory; /* 0 unless it was measured */
	enum limit_kind ended_by;
	bool timed_out; /* the command whose end this tells, or else the detached sandbox */
};

enum {
	EVENT_TAIL_LIMIT = 96 << 10
};

/* A denial's tail is the guest's stack, as in protocol/unwinding.h, or is empty. */
struct supervisor_event {
	enum supervisor_event_kind kind;
	enum setup_step step;
	int32_t code;
	uint32_t job; /* 0: the sandbox's own command */
	pid_t pid;
	struct sha256 digest;
	bool of_host;	 /* the program with that digest; at an exec, its script too */
	bool is_for_log; /* of a refused call: a repeat, or past a cap, which gets no line */
	struct sandbox_usage usage;
	bool target_changed;
	struct sandbox_walls walls;
	char program[256];
	char object[PATH_MAX];
};

enum supervisor_order_kind {
	ORDER_SIGNAL_COMMAND,
	ORDER_SIGNAL_GROUP, /* the command's process group */
	ORDER_SIGNAL_ALL,
	ORDER_END, /* kill every guest; EVENT_FINISHED follows. Of a job: kill its group. */
	/* With the descriptors of protocol/job.h, and any time-out in ms in place of the signal. */
	ORDER_START_JOB,
	ORDER_LIST_PROCESSES,
	ORDER_KILL_PROCESS, /* the guest whose id stands in place of the signal */
	ORDER_PAUSE,	    /* with the socket of protocol/pause.h */
	ORDER_SHOW,	    /* with the descriptors of protocol/granted.h */
};

struct supervisor_order {
	enum supervisor_order_kind kind;
	int32_t signal;
	uint32_t job;
};

/*
 * Waits for one event. Returns 1, 0 once the other side is gone, or a negative errno. `tail` holds
 * until the next call.
 */
int supervisor_next_event(struct host_fd channel, struct supervisor_event *out,
			  struct wire_reader *tail);
/* `tail` may be NULL. `flags` are send(2)'s. */
int supervisor_send_event(struct host_fd channel, const struct supervisor_event *event,
			  const struct wire_writer *tail, int flags);

/* `fds` may be NULL. */
int supervisor_order(struct host_fd channel, struct supervisor_order order,
		     const struct passed_fds *fds);
