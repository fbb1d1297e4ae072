/* The supervisor, from its start to its last event. If any step fails, the command never starts. */
#include "supervisor/start.h"

#include <linux/capability.h>
#include <malloc.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/hash.h"
#include "protocol/emulator.h"
#include "protocol/flat.h"
#include "supervisor/event_loop.h"
#include "supervisor/jobs.h"
#include "supervisor/limits/limits.h"
#include "supervisor/limits/metering.h"
#include "supervisor/notify/call.h"
#include "supervisor/setup.h"
#include "supervisor/tracer.h"
#include "supervisor/walls/walls.h"

static int prepare_process(struct setup *setup)
{
	struct inheritance *inheritance = &setup->init.inheritance;
	scoped_fd score = HOST_FD_NONE;

	/* Guests inherit it, and die first when memory runs out. The launcher restores ours. */
	if (host_fd_open("/proc/self/oom_score_adj", O_WRONLY, &score) == 0)
		host_fd_write_all(score, "1000", strlen("1000"));
	inheritance->ignores_children = signal(SIGCHLD, SIG_DFL) == SIG_IGN;
	umask(077);
	/* A subreaper leaves no zombie to a container's first process, which may not reap. */
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) < 0 ||
	    prctl(PR_SET_NAME, SUPERVISOR_NAME) < 0 || chdir("/") < 0 ||
	    getrlimit(RLIMIT_NOFILE, &inheritance->descriptors) < 0)
		return last_error();

	rlim_t most = inheritance->descriptors.rlim_max;

	setrlimit(RLIMIT_NOFILE, &(struct rlimit){most, most});
	mallopt(M_TOP_PAD, 16 << 20); /* or a worker's heap grows by a call for each page */
	return getrandom(&hash_secret, sizeof(uint64_t), 0) < 0 ? last_error() : 0;
}

static int receive_plan(struct setup *setup)
{
	scoped_fd file = {PLAN_FD};
	void *plan = NULL;
	int err = flat_read(file, sizeof(*setup->plan), &plan);

	setup->event.step = err < 0 ? STEP_PLAN : STEP_RESOURCES;
	if (err < 0)
		return err;
	supervisor.plan = setup->init.plan = setup->plan = plan;
	emulator_use(setup->plan->emulator);
	/* Init keeps these two, and the command must not inherit them. */
	err = (int)checked(fcntl(setup->plan->loader.raw, F_SETFD, FD_CLOEXEC));
	if (err == 0 && host_fd_valid(setup->plan->terminal))
		err = (int)checked(fcntl(setup->plan->terminal.raw, F_SETFD, FD_CLOEXEC));
	return err;
}

/* Guests are looked up there. The launcher has made sure that it is of our own namespace. */
static int open_proc(struct setup *setup)
{
	setup->event.step = STEP_PROC;
	supervisor.self = getpid();
	return host_fd_open("/proc", O_PATH | O_DIRECTORY, &supervisor.proc);
}

static int confine(struct setup *setup)
{
	setup->event.step = STEP_WALLS;
	setup->event.walls.landlock_abi = setup->plan->landlock_abi;
	/* Root expects to read a project that another user owns. */
	return walls_confine(getuid() == 0 ? CAP_TO_MASK(CAP_DAC_READ_SEARCH) : 0,
			     setup->plan->supervisor_ruleset);
}

/* Init must be forked before there are threads. It confines itself while the supervisor goes on. */
static int start_init(struct setup *setup)
{
	scoped_fd theirs = HOST_FD_NONE;
	const int err = seqpacket_pair(&supervisor.to_init, &theirs);

	if (err < 0)
		return err;
	supervisor.init = fork();
	if (supervisor.init == 0)
		init_main(&setup->init, theirs);
	return supervisor.init < 0 ? last_error() : 0;
}

static int await_init(struct setup *setup)
{
	scoped_passed_fds listener = {0};
	struct init_report report;

	if (seqpacket_receive(supervisor.to_init, &report, sizeof(report), &listener, 0) !=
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

static int attach(struct setup *setup)
{
	setup->event.step = STEP_PTRACE;
	return tracer_attach(setup->context);
}

/* Init must be forked first: guests would inherit this filter, and its refusals would win. */
static int filter_self(struct setup *setup)
{
	setup->event.step = STEP_WALLS;
	setup->event.walls.supervisor_filter = true;
	return (int)checked(walls_load_filter(setup->plan->supervisor_filter, 0));
}

static int take_steps(struct setup *setup, setup_action *const steps[])
{
	int err = 0;

	for (; *steps && err == 0; steps++) {
		setup->event.step = STEP_RESOURCES; /* unless it knows better */
		err = (*steps)(setup);
	}
	return err;
}

/* The kernel takes a millisecond to compile init's filter, so the rest is done meanwhile. */
static int set_up(struct setup *setup)
{
	static setup_action *const first[] = {prepare_process, receive_plan, open_proc,
					      confine,	       start_init,   NULL};
	static setup_action *const meanwhile[] = {setup_vfs,	setup_directory, attach,
						  setup_tracer, filter_self,	 NULL};
	int err = take_steps(setup, first);

	if (err < 0)
		return err;
	err = take_steps(setup, meanwhile);

	/* If init has failed, that may be why tracing it did. */
	int inits = await_init(setup);

	return inits < 0 ? inits : err < 0 ? err : setup_threads(setup);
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
	if (!launcher_send(event, NULL) || err < 0 ||
	    host_fd_write_all(supervisor.to_init, "", 1) < 0)
		_exit(1);

	event->kind = EVENT_FINISHED;
	event->code = event_loop_run(setup.child_signals);
	metering_report(&event->usage);
	event->usage.ended_by = limits_ended_by();
	event->usage.timed_out = jobs_have_timed_out();
	/* Every change is in the journal already. Only the note of a file being read is not. */
	vfs_finish(&event->target_changed);
	launcher_send(event, NULL);
	_exit(0); /* workers may still be in the kernel, so no exit handler runs */
}
