/* The supervisor, from its start to its last event. If any step fails, the command never starts. */
#include "supervisor/start.h"

#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/confine.h"
#include "base/number.h"
#include "netstack-shim/net.h"
#include "supervisor/event_loop.h"
#include "supervisor/fastpath/affinity.h"
#include "supervisor/fastpath/wake_mode.h"
#include "supervisor/init/init.h"
#include "supervisor/jobs.h"
#include "supervisor/limits/limits.h"
#include "supervisor/notify/workers.h"
#include "supervisor/observe/evidence.h"
#include "supervisor/serve.h"
#include "supervisor/tracer.h"
#include "supervisor/vfs_hooks.h"
#include "supervisor/walls/walls.h"

/* Growing the descriptor table takes milliseconds once there are threads. */
enum {
	EXPECTED_DESCRIPTORS = 4096
};

struct setup {
	struct sandbox_plan plan;
	struct init_setup init;
	struct host_fd to_init;
	struct vfs_context *context;
	struct host_fd child_signals;
	struct supervisor_event event; /* what to tell if the current step fails */
};

/* Guests could turn on O_ASYNC, and the signal would go to whoever the host had named. */
static void disown_standard_descriptors(void)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++) {
		if (fcntl(fd, F_GETOWN) != 0 && !(fcntl(fd, F_GETFL) & O_ASYNC))
			fcntl(fd, F_SETOWN, 0);
	}
}

static int prepare_process(struct setup *setup)
{
	struct inheritance *inheritance = &setup->init.inheritance;

	setup->event.step = STEP_RESOURCES;
	inheritance->ignores_children = signal(SIGCHLD, SIG_DFL) == SIG_IGN;
	umask(077);
	disown_standard_descriptors();
	/* A subreaper leaves no zombie to a container's first process, which may not reap. */
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) < 0 ||
	    prctl(PR_SET_NAME, SUPERVISOR_NAME) < 0 || chdir("/") < 0 ||
	    getrlimit(RLIMIT_NOFILE, &inheritance->descriptors) < 0)
		return last_error();

	rlim_t most = inheritance->descriptors.rlim_max;

	setrlimit(RLIMIT_NOFILE, &(struct rlimit){most, most});
	mallopt(M_TOP_PAD, 16 << 20); /* or a worker's heap grows by a call for each page */
	return getrandom(&supervisor.hash_seed, sizeof(uint64_t), 0) < 0 ? last_error() : 0;
}

static int receive_plan(struct setup *setup)
{
	int err = plan_receive(&setup->plan);

	setup->event.step = err < 0 ? STEP_PLAN : STEP_RESOURCES;
	supervisor.plan = &setup->plan;
	if (err == 0 && host_fd_valid(setup->plan.terminal))
		err = (int)checked(fcntl(setup->plan.terminal.raw, F_SETFD, FD_CLOEXEC));
	return err < 0 ? err : limits_prepare();
}

/* Guests are looked up there by the ids that ptrace and seccomp give, so it must be our own. */
static int open_proc(struct setup *setup)
{
	char self[sizeof(struct decimal)] = "";

	setup->event.step = STEP_PROC;
	supervisor.self = getpid();

	int err = host_fd_open("/proc", O_PATH | O_DIRECTORY, &supervisor.proc);

	if (err < 0)
		return err;
	if (readlinkat(supervisor.proc.raw, "self", self, sizeof(self) - 1) < 0)
		return last_error();
	return parse_index(self) == supervisor.self ? 0 : -ESRCH;
}

static int open_loader(struct setup *setup)
{
	const struct embedded code = embedded_loader;
	struct stat status;

	setup->event.step = STEP_LOADER;

	int err = host_fd_sealed("cordon-loader", MFD_EXEC, code.bytes, code.size,
				 &supervisor.loader);

	/* Before Linux 6.3 there is no such flag, and every memfd is executable. */
	if (err == -EINVAL)
		err = host_fd_sealed("cordon-loader", 0, code.bytes, code.size, &supervisor.loader);
	if (err < 0)
		return err;
	if (fstat(supervisor.loader.raw, &status) < 0)
		return last_error();
	supervisor.loader_file = (struct file_id){status.st_dev, status.st_ino};
	return 0;
}

static int confine(struct setup *setup)
{
	setup->event.step = STEP_WALLS;
	setup->init.plan = &setup->plan;
	setup->init.landlock_abi = confine_landlock_abi();
	setup->event.walls.landlock_abi = setup->init.landlock_abi;
	return walls_confine_supervisor(&setup->plan, setup->init.landlock_abi);
}

/* Init must be forked before there are threads. It confines itself while the supervisor goes on. */
static int start_init(struct setup *setup)
{
	scoped_fd theirs = HOST_FD_NONE;
	const int err = seqpacket_pair(&setup->to_init, &theirs);

	setup->event.step = STEP_RESOURCES;
	if (err < 0)
		return err;
	jobs_prepare(setup->to_init);
	supervisor.init = fork();
	if (supervisor.init == 0)
		init_main(&setup->init, supervisor.loader, theirs);
	return supervisor.init < 0 ? last_error() : 0;
}

static int await_init(struct setup *setup)
{
	scoped_passed_fds listener = {0};
	struct init_report report;

	if (seqpacket_receive(setup->to_init, &report, sizeof(report), &listener, 0) !=
	    sizeof(report))
		report = (struct init_report){STEP_FILTER, -EPIPE};
	if (report.err == 0 && listener.count != 1)
		report = (struct init_report){STEP_RESOURCES, -EMFILE};
	if (report.err < 0)
		setup->event.step = report.step;
	else
		notify_listen(host_fd_move(&listener.items[0]));
	return report.err;
}

static int create_vfs(struct setup *setup)
{
	const struct sandbox_plan *plan = &setup->plan;
	const struct vfs_guests guests = vfs_hooks(plan->audits);
	const struct vfs_options options = {
		.view = &plan->view,
		.scratch = plan->scratch,
		.keep = plan->keep,
		.guests = &guests,
		.inherited = {plan->stdio[0], plan->stdio[1], plan->stdio[2]},
		.terminal = plan->terminal,
		.verdicts = plan->verdicts,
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

static int enter_directory(struct setup *setup)
{
	const char *directory = setup->plan.directory;

	setup->event.step = STEP_DIRECTORY;
	setup->context = vfs_context_create(setup->plan.umask);

	int err = setup->context ? vfs_chdir(&(struct vfs_caller){.context = setup->context},
					     (struct vfs_path){AT_FDCWD, directory, true, false})
				 : -ENOMEM;

	if (err < 0)
		snprintf(setup->event.object, PATH_MAX, "%s", directory);
	return err;
}

static int attach(struct setup *setup)
{
	setup->event.step = STEP_PTRACE;
	return tracer_attach(setup->context);
}

static int prepare_tracer(struct setup *setup)
{
	scoped_fd highest = {fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, EXPECTED_DESCRIPTORS - 1)};
	sigset_t children;

	(void)highest;
	setup->event.step = STEP_RESOURCES;
	sigemptyset(&children);
	sigaddset(&children, SIGCHLD);

	int err = host_fd_adopt(signalfd(-1, &children, SFD_CLOEXEC), &setup->child_signals);

	return err < 0 ? err : host_fd_adopt(eventfd(0, EFD_CLOEXEC), &supervisor.wakeup);
}

/* Init must be forked first: guests would inherit this filter, and its refusals would win. */
static int filter_self(struct setup *setup)
{
	setup->event.step = STEP_WALLS;
	setup->event.walls.supervisor_filter = true;
	return (int)checked(walls_load_filter(embedded_supervisor_filter, 0));
}

/* Serves the sandbox's sockets between calls. */
static void *serve_network(void *unused)
{
	while (!sandbox_is_ending())
		net_serve();
	return unused;
}

static int start_threads(struct setup *setup)
{
	const struct vfs_guests guests = vfs_hooks(setup->plan.audits);
	const struct net_options options = {&guests, supervisor.proc, setup->plan.uplink};
	const unsigned cores = affinity_start();
	int err = net_init(&options);

	setup->event.step = STEP_RESOURCES;
	setup->event.walls.sync_wake_up = wake_mode_start(cores);
	if (err == 0)
		err = thread_start(serve_network);
	if (err == 0)
		err = limits_start();
	return err < 0 ? err : workers_start(serve_call, cores);
}

typedef int setup_action(struct setup *);

static int take_steps(struct setup *setup, setup_action *const steps[])
{
	int err = 0;

	while (*steps && err == 0)
		err = (*steps++)(setup);
	return err;
}

/* The kernel takes a millisecond to compile init's filter, so the rest is done meanwhile. */
static int set_up(struct setup *setup)
{
	static setup_action *const first[] = {prepare_process, receive_plan, open_proc, open_loader,
					      confine,	       start_init,   NULL};
	static setup_action *const meanwhile[] = {create_vfs,	  enter_directory, attach,
						  prepare_tracer, filter_self,	   NULL};
	int err = take_steps(setup, first);

	if (err < 0)
		return err;
	err = take_steps(setup, meanwhile);

	/* If init has failed, that may be why tracing it did. */
	int inits = await_init(setup);

	return inits < 0 ? inits : err < 0 ? err : start_threads(setup);
}

void supervisor_run(const struct syscall_service *calls)
{
	static struct setup setup;
	struct supervisor_event *event = &setup.event;

	supervisor.calls = calls;
	supervisor.channel.raw = CHANNEL_FD;

	const int err = set_up(&setup);

	event->kind = err < 0 ? EVENT_FAILED : EVENT_READY;
	event->code = -err;
	/* The launcher may have died before PR_SET_PDEATHSIG was set. The byte lets init go on. */
	if (!launcher_send(event, NULL) || err < 0 || host_fd_write_all(setup.to_init, "", 1) < 0)
		_exit(1);

	event->kind = EVENT_FINISHED;
	event->code = event_loop_run(setup.child_signals);
	limits_report_usage(&event->usage);
	event->usage.denials_omitted = evidence_denials_omitted();
	/* Every change is in the journal already. Only the note of a file being read is not. */
	vfs_finish(&event->target_changed);
	launcher_send(event, NULL);
	_exit(0); /* workers may still be in the kernel, so no exit handler runs */
}
