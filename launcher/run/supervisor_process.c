#include "launcher/run/supervisor_process.h"

#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/spawn.h"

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

static int write_plan(struct sandbox_plan plan, struct host_fd *out)
{
	scoped_writer encoded = {0};
	const int err = plan.limits.cpus ? choose_cores(plan.limits.cpus, &plan.cores) : 0;

	if (err < 0)
		return err;
	plan.kernel_loses_answers = is_before_linux_6_18();
	plan_encode(&plan, &encoded);
	return encoded.failed ? -ENOMEM
			      : host_fd_sealed("cordon-plan", 0, encoded.data, encoded.size, out);
}

int supervisor_spawn(const char *program, const struct sandbox_plan *plan,
		     struct supervisor_link *out)
{
	scoped_fd file = HOST_FD_NONE;
	scoped_fd ours = HOST_FD_NONE;
	scoped_fd theirs = HOST_FD_NONE;
	int err = write_plan(*plan, &file);

	if (err == 0)
		err = seqpacket_pair(&ours, &theirs);
	if (err != 0)
		return err;

	struct host_fd descriptors[PASSED_FD_COUNT] = {
		plan->stdio[0],
		plan->stdio[1],
		plan->stdio[2],
		[PLAN_FD] = file,
		[CHANNEL_FD] = theirs,
		[SCRATCH_FD] = plan->scratch,
		[UPLINK_FD] = plan->uplink,
		[VERDICTS_FD] = plan->verdicts,
		[EMULATOR_FD] = plan->emulator,
		[TERMINAL_FD] = plan->terminal,
		[DIGESTS_FD] = plan->digests,
		[UNWINDER_FD] = plan->unwinder,
		[CGROUP_FD] = plan->cgroup,
	};

	for (int i = FIRST_OPTIONAL_FD; i < PASSED_FD_COUNT; i++)
		descriptors[i] = host_fd_valid(descriptors[i]) ? descriptors[i] : file;
	err = spawn_afresh(program, SUPERVISOR_NAME, descriptors, PASSED_FD_COUNT, &out->pid);
	if (err == 0)
		out->channel = host_fd_move(&ours);
	return err;
}
