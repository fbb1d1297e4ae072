/* The supervisor, from its start to its last event. If any step fails, the command never starts. */
#include <malloc.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/signalfd.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/number.h"
#include "base/scoped.h"
#include "supervisor/walls/embedded.h"
#include "supervisor/observe/evidence.h"
#include "supervisor/vfs_hooks.h"
#include "supervisor/fastpath/affinity.h"
#include "supervisor/init/init.h"
#include "syscalls/ipc.h"
#include "supervisor/limits/limits.h"
#include "supervisor/limits/memfds.h"
#include "supervisor/network.h"
#include "supervisor/notify/call.h"
#include "supervisor/plan.h"
#include "supervisor/tracer.h"
#include "supervisor/exec/rules.h"
#include "supervisor/walls/walls.h"

/* Growing the descriptor table takes milliseconds once there are threads. */
enum {
	EXPECTED_DESCRIPTORS = 4096
};

struct setup {
	struct sandbox sandbox;
	struct sandbox_plan plan;
	struct init_setup init;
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
	/* As the subreaper, it leaves no zombie to a container's first process, which may not reap.
	 */
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) < 0 ||
	    prctl(PR_SET_NAME, SUPERVISOR_ARGV0) < 0 || chdir("/") < 0 ||
	    getrlimit(RLIMIT_NOFILE, &inheritance->descriptors) < 0)
		return last_error();

	rlim_t most = inheritance->descriptors.rlim_max;

	setrlimit(RLIMIT_NOFILE, &(struct rlimit){most, most});
	mallopt(M_TOP_PAD, 16 << 20); /* or a worker's heap grows by a call for each page */
	if (getrandom(&setup->sandbox.tasks.seed, sizeof(uint64_t), 0) < 0)
		return last_error();

	int err = plan_receive(&setup->plan);

	if (err == 0 && host_fd_valid(setup->plan.terminal))
		err = (int)checked(fcntl(setup->plan.terminal.raw, F_SETFD, FD_CLOEXEC));
	return err < 0 ? err : limits_prepare(&setup->sandbox);
}

/* Guests are looked up there by the ids that ptrace and seccomp give, so it must be our own. */
static int open_proc(struct setup *setup)
{
	struct sandbox *sandbox = &setup->sandbox;
	char self[sizeof(struct decimal)] = "";

	setup->event.step = STEP_PROC;
	sandbox->self = getpid();

	int err = host_fd_open("/proc", O_PATH | O_DIRECTORY, &sandbox->proc);

	if (err < 0)
		return err;
	if (readlinkat(sandbox->proc.raw, "self", self, sizeof(self) - 1) < 0)
		return last_error();
	return parse_index(self) == sandbox->self ? 0 : -ESRCH;
}

static int open_loader(struct setup *setup)
{
	struct sandbox *sandbox = &setup->sandbox;
	struct stat status;

	setup->event.step = STEP_LOADER;

	int err = embedded_open_loader(&sandbox->loader);

	if (err < 0)
		return err;
	if (fstat(sandbox->loader.raw, &status) < 0)
		return last_error();
	sandbox->loader_file = (struct file_id){status.st_dev, status.st_ino};
	return 0;
}

static int confine(struct setup *setup)
{
	setup->event.step = STEP_WALLS;
	setup->init.plan = &setup->plan;
	setup->init.landlock_abi = supervisor_landlock_abi();
	setup->event.walls.landlock_abi = setup->init.landlock_abi;
	return walls_confine_supervisor(&setup->plan, setup->init.landlock_abi);
}

static int start_init(struct setup *setup)
{
	setup->event.step = STEP_RESOURCES;
	return init_start(&setup->sandbox, &setup->init, &setup->sandbox.gate);
}

static int create_vfs(struct setup *setup)
{
	const struct sandbox_plan *plan = &setup->plan;
	const struct vfs_guests guests = hooks_for(&setup->sandbox);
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
	int err = vfs_create(&options, &setup->sandbox.vfs, &failure);

	setup->event.step = failure.in_scratch ? STEP_SCRATCH : STEP_VIEW;
	if (err < 0 && !failure.in_scratch)
		snprintf(setup->event.object, PATH_MAX, "%s", failure.path);
	return err;
}

static int enter_directory(struct setup *setup)
{
	struct vfs *vfs = setup->sandbox.vfs;
	const char *directory = setup->plan.directory;

	setup->event.step = STEP_DIRECTORY;
	setup->context = vfs_context_create(vfs, setup->plan.umask);

	int err = setup->context
			  ? vfs_chdir(&(struct vfs_caller){.vfs = vfs, .context = setup->context},
				      (struct vfs_path){AT_FDCWD, directory, true, false})
			  : -ENOMEM;

	if (err < 0)
		snprintf(setup->event.object, PATH_MAX, "%s", directory);
	return err;
}

static int attach(struct setup *setup)
{
	setup->event.step = STEP_PTRACE;
	return tracer_attach(&setup->sandbox, setup->context);
}

static int prepare_tracer(struct setup *setup)
{
	scoped_fd highest = {fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, EXPECTED_DESCRIPTORS - 1)};
	sigset_t children;

	(void)highest;
	setup->event.step = STEP_RESOURCES;
	setup->sandbox.offers_answers = !setup->plan.no_cache;
	setup->sandbox.ipc = ipc_create();
	if (!setup->sandbox.ipc)
		return -ENOMEM;
	sigemptyset(&children);
	sigaddset(&children, SIGCHLD);

	int err = host_fd_adopt(signalfd(-1, &children, SFD_CLOEXEC), &setup->child_signals);

	return err < 0 ? err : host_fd_adopt(eventfd(0, EFD_CLOEXEC), &setup->sandbox.tracer_bell);
}

static int prepare_evidence(struct setup *setup)
{
	struct sandbox *sandbox = &setup->sandbox;
	const int err = memfds_create(sandbox);

	sandbox->evidence = evidence_create(sandbox->tasks.seed);
	return err < 0 || !sandbox->evidence ? -ENOMEM : vetting_create(sandbox);
}

static int filter_self(struct setup *setup)
{
	setup->event.step = STEP_WALLS;
	setup->event.walls.supervisor_filter = true;
	return walls_filter_supervisor();
}

static int start_workers(struct setup *setup)
{
	cpu_set_t cores;

	setup->event.step = STEP_RESOURCES;
	setup->sandbox.cores =
		sched_getaffinity(0, sizeof(cores), &cores) == 0 ? (unsigned)CPU_COUNT(&cores) : 1;
	setup->event.walls.sync_wake_up = crowd_start(&setup->sandbox);
	huddle_create(&setup->sandbox);

	int err = network_start(&setup->sandbox, (struct host_fd){UPLINK_FD});

	if (err == 0)
		err = limits_start(&setup->sandbox);
	return err < 0 ? err : notify_start_workers(&setup->sandbox);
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
	static setup_action *const first[] = {prepare_process, open_proc,  open_loader,
					      confine,	       start_init, NULL};
	static setup_action *const meanwhile[] = {
		create_vfs,	  enter_directory, attach, prepare_tracer,
		prepare_evidence, filter_self,	   NULL};
	int err = take_steps(setup, first);

	if (err < 0)
		return err;
	err = take_steps(setup, meanwhile);

	/* If init has failed, that may be why tracing it did. */
	int inits = init_await(&setup->sandbox, setup->sandbox.gate, &setup->event.step);

	return inits < 0 ? inits : err < 0 ? err : start_workers(setup);
}

int supervisor_main(void)
{
	static struct setup setup = {
		.sandbox = {.channel = {CHANNEL_FD},
			    .tasks_lock = PTHREAD_MUTEX_INITIALIZER,
			    .zombies = {.lock = PTHREAD_MUTEX_INITIALIZER},
			    .plan = &setup.plan},
	};
	struct sandbox *sandbox = &setup.sandbox;
	struct supervisor_event *event = &setup.event;
	int err = set_up(&setup);

	event->kind = err < 0 ? EVENT_FAILED : EVENT_READY;
	event->code = -err;
	/* The launcher may have died before PR_SET_PDEATHSIG was set. */
	if (!sandbox_tell(sandbox, event, NULL) || err < 0 || init_release(sandbox->gate) < 0)
		_exit(1);

	event->kind = EVENT_FINISHED;
	event->code = tracer_run(sandbox, setup.child_signals);
	event->usage = limits_usage(sandbox);
	event->usage.denials_omitted = evidence_denials_omitted(sandbox);
	/* Every change is in the journal already; this can lose only the note of a file being read.
	 */
	vfs_finish(sandbox->vfs, &event->target_changed);
	sandbox_tell(sandbox, event, NULL);
	_exit(0); /* workers may still be in the kernel, so no exit handler runs */
}
