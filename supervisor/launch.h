/*
 * The launcher's side of the supervisor: what to run, and the messages between the two. Every text
 * in an event may have been chosen by a guest, so it is escaped before it is shown.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/fd.h"
#include "vfs/view.h"

/* The program is the supervisor when this is its only argument, argv[0]. */
#define SUPERVISOR_ARGV0 "cordon-supervisor"

struct sandbox_plan {
	struct view view;
	const char *directory; /* where the command starts */
	char *const *argv;     /* argv[0] is looked up in the PATH of `envp`, inside the view */
	char *const *envp;
	mode_t umask;
	bool keep;     /* write the journal, so that the scratch layer can be opened again */
	bool no_cache; /* guests get no look-up cache */

	/* These are borrowed, and none of them is descriptor 0, 1 or 2 unless it is in `stdio`. */
	struct host_fd scratch;	 /* the sandbox's directory, opened for reading; may be empty */
	struct host_fd uplink;	 /* the channel to the egress process */
	struct host_fd stdio[3]; /* all valid, and the only descriptors that the guest inherits */
	struct host_fd terminal; /* the slave of a private pty, to control the session; or none */
};

/* The second walls that the host offered and that are up. */
struct sandbox_walls {
	int32_t landlock_abi; /* 0 without Landlock; else it confines supervisor and guests */
	bool supervisor_filter;
	bool sync_wake_up; /* speed only */
};

enum supervisor_event_kind {
	/* The sandbox stands and the command is about to start: `walls`. */
	EVENT_READY,
	/* Set-up failed at `step` with errno `code`; `object` is the path, if there is one. Last.
	 */
	EVENT_FAILED,
	/*
	 * The command could not be executed: errno `code`. With ENOENT, `object` is the missing
	 * interpreter, or empty if the command itself is missing. EVENT_FINISHED follows.
	 */
	EVENT_NOT_STARTED,
	/* `program` was refused the content of `object`, a sealed file. Once for each, up to a cap.
	 */
	EVENT_DENIED_READ,
	/* `program` asked for more of ptrace than there is. Once for each, under the same cap. */
	EVENT_DENIED_TRACING,
	/* Too many execs failed to run the loader, so every guest is being killed. */
	EVENT_TAMPERED,
	/* The command was stopped by signal `code`. Send it SIGCONT to go on. */
	EVENT_STOPPED,
	/* Every guest is gone. `code` is the command's wait status; `target_changed`. Last. */
	EVENT_FINISHED,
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
	STEP_RESOURCES, /* processes, threads, descriptors or memory */
};

struct supervisor_event {
	enum supervisor_event_kind kind;
	enum setup_step step;
	int32_t code;
	bool target_changed;
	struct sandbox_walls walls;
	char program[256];
	char object[PATH_MAX];
};

enum supervisor_order_kind {
	ORDER_SIGNAL_COMMAND,
	ORDER_SIGNAL_GROUP, /* the command's process group */
	ORDER_END,	    /* kill every guest; EVENT_FINISHED follows */
};

struct supervisor_order {
	enum supervisor_order_kind kind;
	int32_t signal;
};

struct supervisor_link {
	pid_t pid;		/* a child of the caller, who reaps it */
	struct host_fd channel; /* readable when an event waits */
};

/*
 * Executes this program afresh, with an empty environment, as the supervisor of a new sandbox. It
 * dies, and every guest with it, when the calling thread does. The command starts with no signal
 * blocked, and ignores the signals that the caller ignores at this moment.
 */
int supervisor_spawn(const struct sandbox_plan *plan, struct supervisor_link *out);

/* Waits for one event. Returns 1, 0 once the supervisor is gone, or a negative errno. */
int supervisor_next_event(const struct supervisor_link *link, struct supervisor_event *out);

int supervisor_order(const struct supervisor_link *link, enum supervisor_order_kind kind,
		     int signal);

/* The supervisor's main(). */
int supervisor_main(void);

/* The Landlock ABI that this host offers, or 0. */
int supervisor_landlock_abi(void);
