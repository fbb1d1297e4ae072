/* The steps of the start that put up no wall. start.c has the others, and takes them all in order.
 */
#pragma once

#include "supervisor/init/init.h"
#include "supervisor/runtime/context.h"

struct setup {
	const struct sandbox_plan *plan;
	struct init_setup init;
	struct vfs_context *context;
	struct host_fd child_signals;
	struct supervisor_event event; /* what to tell if the current step fails */
};

typedef int setup_action(struct setup *);

setup_action setup_vfs, setup_directory, setup_tracer, setup_threads;
