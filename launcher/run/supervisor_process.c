#include "launcher/run/supervisor_process.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/number.h"
#include "base/scoped.h"
#include "base/spawn.h"
#include "base/stat.h"
#include "launcher/run/bequest.h"
#include "launcher/run/loader_file.h"
#include "launcher/run/rulesets.h"

static bool is_before_linux_6_18(void)
{
	struct utsname system;
	char *rest = NULL;

	if (uname(&system) < 0)
		return true;

	long major = strtol(system.release, &rest, 10);

	return major < 6 || (major == 6 && strtol(rest + 1, NULL, 10) < 18);
}

/* Sandboxes start at different cores, or they would all share the first. */
static int choose_cores(uint64_t wanted, cpu_set_t *out)
{
	if (sched_getaffinity(0, sizeof(*out), out) < 0)
		return last_error();

	const uint64_t count = (uint64_t)CPU_COUNT(out);
	uint64_t rank = (uint64_t)getpid();

	for (int core = 0; core < CPU_SETSIZE; core++) {
		if (CPU_ISSET(core, out) && rank++ % count >= wanted)
			CPU_CLR(core, out);
	}
	return 0;
}

/* Guests could turn on O_ASYNC, and the signal would go to whoever the host had named. */
static void disown(struct host_fd fd)
{
	if (fcntl(fd.raw, F_GETOWN) != 0 && !(fcntl(fd.raw, F_GETFL) & O_ASYNC))
		fcntl(fd.raw, F_SETOWN, 0);
}

/* The supervisor finds guests there by the ids that ptrace and seccomp give, so it must be ours. */
static int check_proc(void)
{
	char self[sizeof(struct decimal)] = "";

	if (readlink("/proc/self", self, sizeof(self) - 1) < 0)
		return last_error();
	return parse_index(self) == getpid() ? 0 : -ESRCH;
}

static int describe_streams(struct sandbox_plan *plan)
{
	for (size_t i = 0; i < INHERITED_COUNT; i++) {
		const int flags = fcntl(plan->stdio[i].raw, F_GETFL);
		struct statx status = {0};
		const int err = flags < 0 ? last_error() : stat_descriptor(plan->stdio[i], &status);

		if (err < 0)
			return err;
		plan->inherited[i] = (struct inherited){file_id_of(&status), flags};
	}
	return 0;
}

static int spawn(const char *program, struct sandbox_plan plan, struct supervisor_link *out)
{
	scoped_fd file = HOST_FD_NONE;
	scoped_fd ours = HOST_FD_NONE;
	scoped_fd theirs = HOST_FD_NONE;
	struct host_fd *const passed[] = {
		&plan.stdio[0],		&plan.stdio[1],	 &plan.stdio[2], [PLAN_FD] = &file,
		[CHANNEL_FD] = &theirs, &plan.scratch,	 &plan.uplink,	 &plan.verdicts,
		&plan.emulator,		&plan.terminals, &plan.loader,	 &plan.terminal,
		&plan.digests,		&plan.unwinder,	 &plan.cgroup,	 &plan.supervisor_ruleset,
		&plan.guest_ruleset,	&plan.crashes,	 &plan.meter,	 &plan.buffers,
		&plan.frozen,
	};
	struct host_fd descriptors[ARRAY_LENGTH(passed)];

	for (int number = 0; number < (int)ARRAY_LENGTH(passed); number++) {
		descriptors[number] = *passed[number];
		if (host_fd_valid(*passed[number]))
			passed[number]->raw = number;
	}

	int err = plan_seal(&plan, &file) ?: seqpacket_pair(&ours, &theirs);

	descriptors[PLAN_FD] = file;
	descriptors[CHANNEL_FD] = theirs;
	if (err != 0)
		return err;

	struct bequest before;

	err = bequest_assume(&plan, &before)
		      ?: spawn_afresh(program, SUPERVISOR_NAME, descriptors, ARRAY_LENGTH(passed),
				      &out->pid);
	bequest_take_back(&plan, &before);
	if (err == 0)
		out->channel = host_fd_move(&ours);
	return err;
}

int supervisor_spawn(const char *program, const struct sandbox_plan *given,
		     struct supervisor_link *out, enum setup_step *failed)
{
	struct sandbox_plan plan = *given;

	plan.view = view_complete(&given->view);
	plan.kernel_loses_answers = is_before_linux_6_18();
	for (size_t i = 0; i < ARRAY_LENGTH(plan.stdio); i++)
		disown(plan.stdio[i]);

	int err = rulesets_create(&plan);

	*failed = err < 0 ? STEP_WALLS : STEP_RESOURCES;
	plan.loader = HOST_FD_NONE;
	if (err == 0 && (err = check_proc()) < 0)
		*failed = STEP_PROC;
	if (err == 0 && (err = loader_file_create(&plan)) < 0)
		*failed = STEP_LOADER;
	if (err == 0 && plan.limits.cpus)
		err = choose_cores(plan.limits.cpus, &plan.cores);
	if (err == 0)
		err = describe_streams(&plan);
	if (err == 0)
		err = spawn(program, plan, out);
	host_fd_close(&plan.loader);
	host_fd_close(&plan.supervisor_ruleset);
	host_fd_close(&plan.guest_ruleset);
	free((void *)plan.view.parts);
	return err;
}
