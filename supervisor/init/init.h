/*
 * Init, the root of the guests' process tree. It is a fork of the supervisor that puts up the
 * guests' walls, leads their session, starts the commands and reaps orphans.
 */
#pragma once

#include <sys/resource.h>

#include "supervisor/runtime/context.h"

#define INIT_NAME "cordon-init"

/* What the supervisor has changed for itself, and the command must get back. */
struct inheritance {
	struct rlimit descriptors;
	bool ignores_children;
};

struct init_setup {
	const struct sandbox_plan *plan;
	struct inheritance inheritance;
	int landlock_abi;
};

/* The job that init is forking for. The tracer reads it there, at this same address. */
extern volatile uint32_t init_job_in_hand;

/*
 * Forks init, which must happen before there are threads, and fills in `init`. Init confines itself
 * while the caller goes on, and ends if `*gate` is closed.
 */
int init_start(struct sandbox *sandbox, const struct init_setup *setup, struct host_fd *gate);
/* Waits for that, and sets `sandbox->listener`. Init then waits for init_release(). */
int init_await(struct sandbox *sandbox, struct host_fd gate, enum setup_step *failed_step);
int init_release(struct host_fd gate);
