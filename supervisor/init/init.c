#include "supervisor/init/init.h"

#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "protocol/loader.h"
#include "protocol/plan.h"
#include "supervisor/init/commands.h"
#include "supervisor/walls/walls.h"

#ifndef SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
#define SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV (1UL << 5)
#endif

enum {
	KEPT_FDS = 3
};

static void close_all_but(const struct host_fd kept[KEPT_FDS])
{
	for (unsigned first = STDERR_FILENO + 1;;) {
		unsigned next_kept = UINT_MAX;

		for (size_t i = 0; i < KEPT_FDS; i++) {
			if ((unsigned)kept[i].raw >= first && (unsigned)kept[i].raw < next_kept)
				next_kept = (unsigned)kept[i].raw;
		}
		if (next_kept > first && close_range(first, next_kept - 1, 0) < 0)
			_exit(1);
		if (next_kept == UINT_MAX)
			return;
		first = next_kept + 1;
	}
}

static int lead_session(struct host_fd terminal)
{
	if (setsid() < 0 || (host_fd_valid(terminal) && ioctl(terminal.raw, TIOCSCTTY, 0) < 0))
		return last_error();
	return 0;
}

/* With a limit of one byte the kernel writes no core, and pipes none to a host program either. */
static int set_limits(const struct inheritance *inheritance)
{
	if (setrlimit(RLIMIT_CORE, &(struct rlimit){1, 1}) < 0 &&
	    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) < 0)
		return last_error();
	if (setrlimit(RLIMIT_NOFILE, &inheritance->descriptors) < 0 ||
	    prctl(PR_SET_CHILD_SUBREAPER, 1) < 0 || prctl(PR_SET_NAME, INIT_NAME) < 0)
		return last_error();
	return 0;
}

static int load_filter(const struct sandbox_plan *plan, struct host_fd *listener)
{
	const unsigned flags =
		SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;

	return host_fd_adopt(walls_load_filter(plan->guest_filter, flags), listener);
}

static struct init_report confine(const struct init_setup *setup,
				  const struct host_fd kept[KEPT_FDS], struct host_fd *listener)
{
	if (host_fd_valid(setup->plan->cgroup) &&
	    host_fd_write_all(setup->plan->cgroup, "0", 1) < 0)
		return (struct init_report){STEP_CGROUP, last_error()};

	/*
	 * The last capability goes, and every path: all that guests use, the supervisor opens. The
	 * loader is a memfd, which Landlock does not govern, so no rule is needed to execute it.
	 */
	struct init_report report = {STEP_WALLS, walls_confine(0, setup->plan->guest_ruleset)};

	close_all_but(kept);
	if (report.err == 0)
		report = (struct init_report){STEP_TERMINAL, lead_session(setup->plan->terminal)};
	if (report.err == 0)
		report = (struct init_report){STEP_RESOURCES, set_limits(&setup->inheritance)};
	if (report.err == 0)
		report = (struct init_report){STEP_FILTER, load_filter(setup->plan, listener)};
	return report;
}

/* The filter is up, and nobody listens to it yet, so this call carries the mark that skips it. */
static ssize_t send_untrapped(int socket, const struct msghdr *message, int flags)
{
	return syscall(SYS_sendmsg, socket, message, flags, UNTRAPPED_MARK);
}

void init_main(const struct init_setup *setup, struct host_fd channel)
{
	const struct host_fd kept[KEPT_FDS] = {setup->plan->loader, channel, setup->plan->terminal};
	struct host_fd listener = HOST_FD_NONE;
	char go;
	const struct init_report report = confine(setup, kept, &listener);

	if (seqpacket_send_with(send_untrapped, channel, &report, sizeof(report),
				&(struct passed_fds){{listener}, report.err == 0}, 0) < 0 ||
	    report.err < 0)
		_exit(1);
	host_fd_close(&listener);
	if (read(channel.raw, &go, 1) != 1)
		_exit(1);
	init_run_commands(setup, channel);
}
