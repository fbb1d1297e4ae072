#include "supervisor/setup.h"

#include <signal.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>

#include "supervisor/alarms.h"
#include "supervisor/fastpath/affinity.h"
#include "supervisor/fastpath/wake_mode.h"
#include "supervisor/limits/limits.h"
#include "supervisor/net_hooks.h"
#include "supervisor/notify/workers.h"
#include "supervisor/serve.h"
#include "supervisor/vfs_hooks.h"

/* Growing the descriptor table takes milliseconds once there are threads. */
enum {
	EXPECTED_DESCRIPTORS = 4096
};

int setup_vfs(struct setup *setup)
{
	const struct sandbox_plan *plan = setup->plan;
	const struct vfs_guests guests = vfs_hooks(plan->audits);
	const struct vfs_options options = {
		.view = &plan->view,
		.scratch = plan->scratch,
		.frozen = plan->frozen,
		.frozen_frames = plan->frozen_frames,
		.keep = plan->keep,
		.no_file_pool = plan->no_cache,
		.credentials = plan->credentials,
		.guests = &guests,
		.inherited = plan->inherited,
		.terminals = plan->terminals,
		.verdicts = plan->verdicts,
		/* The caches count as memory, so they must leave most of it to the guests. */
		.cache_bytes = plan->limits.memory < 256 << 20 ? plan->limits.memory / 8 : 0,
		.most_bytes = plan->limits.disk,
		.most_inodes = plan->limits.inodes,
	};
	struct vfs_failure failure;
	int err = vfs_create(&options, &failure);

	setup->event.step = failure.in_scratch ? STEP_SCRATCH : STEP_VIEW;
	if (err < 0 && !failure.in_scratch)
		snprintf(setup->event.object, PATH_MAX, "%s", failure.path);
	return err;
}

int setup_directory(struct setup *setup)
{
	const char *directory = setup->plan->directory;

	setup->event.step = STEP_DIRECTORY;
	setup->context = vfs_context_create(setup->plan->umask);

	int err = setup->context ? vfs_chdir(&(struct vfs_caller){.context = setup->context},
					     (struct vfs_path){AT_FDCWD, directory, .follow = true})
				 : -ENOMEM;

	if (err < 0)
		snprintf(setup->event.object, PATH_MAX, "%s", directory);
	return err;
}

int setup_tracer(struct setup *setup)
{
	scoped_fd highest = {fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, EXPECTED_DESCRIPTORS - 1)};
	sigset_t children;

	(void)highest;
	sigemptyset(&children);
	sigaddset(&children, SIGCHLD);

	int err = host_fd_adopt(signalfd(-1, &children, SFD_CLOEXEC), &setup->child_signals);

	return err < 0 ? err : host_fd_adopt(eventfd(0, EFD_CLOEXEC), &supervisor.wakeup);
}

/* Serves the sandbox's sockets between calls. */
static void *serve_network(void *unused)
{
	affinity_stay_unpinned();
	while (!sandbox_is_ending())
		net_serve();
	return unused;
}

int setup_threads(struct setup *setup)
{
	const struct vfs_guests guests = vfs_hooks(setup->plan->audits);
	const struct net_options options = {&guests, supervisor.proc, setup->plan->uplink,
					    net_hooks};
	const unsigned cores = affinity_start();
	int err = net_init(&options);

	setup->event.step = STEP_RESOURCES;
	setup->event.walls.sync_wake_up = wake_mode_start(cores);
	if (err == 0)
		err = thread_start(serve_network);
	if (err == 0)
		limits_start(cores);
	alarms_set(supervisor.init, supervisor.plan->deadline);
	if (err == 0 && supervisor.plan->deadline)
		err = alarms_start();
	return err < 0 ? err : workers_start(serve_call, cores);
}
