#include "launcher/run/bequest.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>

#include "base/scoped.h"
#include "base/text.h"

enum {
	/* Of a low RLIMIT_NPROC, for the threads and helpers that cordon starts on first need. */
	SPARE_TASKS = 8
};

int bequest_assume(const struct sandbox_plan *plan, struct bequest *out)
{
	sched_getaffinity(0, sizeof(out->cores), &out->cores);
	getrlimit(RLIMIT_NPROC, &out->processes);

	struct rlimit fewer = out->processes;

	fewer.rlim_cur -= MIN(fewer.rlim_cur / 4, SPARE_TASKS);
	if (out->processes.rlim_cur <= MOST_PIDS)
		setrlimit(RLIMIT_NPROC, &fewer);
	return plan->limits.cpus
		       ? (int)checked(sched_setaffinity(0, sizeof(plan->cores), &plan->cores))
		       : 0;
}

void bequest_take_back(const struct sandbox_plan *plan, const struct bequest *before)
{
	setrlimit(RLIMIT_NPROC, &before->processes);
	if (plan->limits.cpus)
		sched_setaffinity(0, sizeof(before->cores), &before->cores);
}

static void give_own_oom_score(pid_t pid)
{
	scoped_free char *path = text_format("/proc/%d/oom_score_adj", pid);
	scoped_free char *score = NULL;
	scoped_fd ours = HOST_FD_NONE;
	scoped_fd theirs = HOST_FD_NONE;

	if (host_fd_open("/proc/self/oom_score_adj", O_RDONLY, &ours) == 0 &&
	    host_fd_read_all(ours, 16, &score) > 0 && host_fd_open(path, O_WRONLY, &theirs) == 0)
		host_fd_write_all(theirs, score, strlen(score));
}

void bequest_release(pid_t supervisor)
{
	struct rlimit processes;

	if (getrlimit(RLIMIT_NPROC, &processes) == 0)
		prlimit(supervisor, RLIMIT_NPROC, &processes, NULL);
	give_own_oom_score(supervisor);
}
