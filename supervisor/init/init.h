/*
 * Everything in this folder runs in init, or in a command before its exec.
 *
 * Init is the root of the guests' process tree. It is a fork of the supervisor that puts up the
 * guests' walls, leads their session, starts the commands and reaps orphans.
 */
#pragma once

#include <sys/resource.h>

#include "protocol/init.h"

/* What the supervisor has changed for itself, and the command must get back. */
struct inheritance {
	struct rlimit descriptors;
	bool ignores_children;
};

struct init_setup {
	const struct sandbox_plan *plan;
	struct inheritance inheritance;
};

/* The job that init is forking for. The tracer reads it there, at this same address. */
extern volatile uint32_t init_job_in_hand;

/*
 * Runs in the child of the fork. It confines itself, sends its report, and waits for one byte from
 * the supervisor before it starts any command. It ends when the channel is closed.
 */
_Noreturn void init_main(const struct init_setup *setup, struct host_fd channel);
