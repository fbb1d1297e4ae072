#include "launcher/run/supervisor_process.h"

#include "base/spawn.h"

int supervisor_spawn(const char *program, const struct sandbox_plan *plan,
		     struct supervisor_link *out)
{
	scoped_writer encoded = {0};
	scoped_fd file = HOST_FD_NONE;
	scoped_fd ours = HOST_FD_NONE;
	scoped_fd theirs = HOST_FD_NONE;

	plan_encode(plan, &encoded);

	int err = encoded.failed
			  ? -ENOMEM
			  : host_fd_sealed("cordon-plan", 0, encoded.data, encoded.size, &file);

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
