/*
 * What the launcher gives the supervisor, which has no arguments or environment. It travels in the
 * form of protocol/flat.h, so a field that is a pointer needs a line in plan_encode.c.
 */
#pragma once

#include <sched.h>

#include "base/id_map.h"
#include "base/wire.h"
#include "protocol/credentials.h"
#include "protocol/embedded.h"
#include "protocol/inherited.h"
#include "protocol/limits.h"
#include "protocol/narrowing.h"
#include "protocol/supervisor.h"
#include "protocol/trace_plan.h"
#include "protocol/view.h"

#define SUPERVISOR_NAME "cordon-supervisor"

struct sandbox_plan {
	struct view view;
	const char *directory; /* where the command starts */
	char *const *argv;     /* argv[0] is looked up in the PATH of `envp`; may be empty */
	char *const *envp;
	mode_t umask;
	bool keep;     /* write the journal, so that the scratch layer can be opened again */
	bool root;     /* guests start as root, whoever the operator is */
	bool no_stub;  /* guests get no look-up cache */
	bool no_cache; /* nor is there any other speed-up */
	struct limits limits;
	uint64_t deadline; /* of --timeout, in milliseconds of the monotonic clock; or 0 */
	bool measures;	   /* CPU time and memory, even with no limit on them */
	bool audits;	   /* send the events that only the audit log needs */
	bool learns;	   /* send EVENT_MISSED */
	/* The offsets of the frames of a frozen layer's index that the journal refers to; 0 ends
	 * them. */
	const uint32_t *frozen_frames;
	struct trace_plan trace;
	const struct credentials *credentials; /* plan_seal() makes them, by `root` */
	struct narrowing narrowing;
	struct embedded
		guest_filter; /* plan_seal() makes it, with the steps for `narrowing` first */
	struct embedded supervisor_filter; /* plan_seal() fills it in */

	/* Facts about the host, which are filled in when the supervisor is started. */
	cpu_set_t cores;	    /* those that the sandbox may use, if `limits.cpus` is set */
	bool kernel_loses_answers;  /* see supervisor/notify/call.c */
	int landlock_abi;	    /* 0 without Landlock */
	struct file_id loader_file; /* of `loader` */
	size_t loader_size;
	struct inherited inherited[INHERITED_COUNT]; /* of `stdio` */

	/*
	 * These are borrowed, and none of them is descriptor 0, 1 or 2 unless it is in `stdio`.
	 * launcher/run/supervisor_process.c lists them, and gives them the supervisor's numbers.
	 */
	struct host_fd scratch;	  /* the sandbox's directory, opened for reading; may be empty */
	struct host_fd uplink;	  /* the channel to the egress process */
	struct host_fd verdicts;  /* a socket that answers as in protocol/verdicts.h */
	struct host_fd emulator;  /* one that answers as in protocol/emulator.h */
	struct host_fd terminals; /* one that answers as in protocol/terminals.h */
	struct host_fd loader;	  /* a sealed memfd, filled in at the start; init has it too */
	struct host_fd stdio[3];  /* all valid, and the only descriptors that the guest inherits */
	struct host_fd terminal;  /* the slave of a private pty, to control the session; or none */
	/* Each of these may be none too. */
	struct host_fd frozen;	 /* the directory of the frozen layer below the journal */
	struct host_fd digests;	 /* a socket that answers as in protocol/digests.h */
	struct host_fd unwinder; /* one that answers as in protocol/unwinding.h */
	struct host_fd crashes;	 /* one that answers as in protocol/crash.h */
	struct host_fd cgroup;	 /* the `cgroup.procs` that guests are to join */
	struct host_fd meter;	 /* a socket that answers as in protocol/meter.h, if `measures` */
	struct host_fd buffers;	 /* the meter's registry, if there is a limit on memory */
	struct host_fd supervisor_ruleset; /* of Landlock; filled in with `landlock_abi` */
	struct host_fd guest_ruleset;	   /* likewise */
};

/* The supervisor's descriptors, after the guests' three. Those of the plan follow. */
enum {
	PLAN_FD = 3,
	CHANNEL_FD,
};

/* Each gives a sealed memfd. The plan's view has been through view_complete(). */
int plan_seal(const struct sandbox_plan *plan, struct host_fd *out);
int view_seal(const struct view *view, struct host_fd *out); /* for ORDER_SHOW */
