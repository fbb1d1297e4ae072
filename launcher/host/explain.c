#include "launcher/host/explain.h"

#include <string.h>

#include "base/scoped.h"

static const char *const attempts[] = {
	[STEP_PROC] = "use /proc",
	[STEP_LOADER] = "make the program loader",
	[STEP_SCRATCH] = "open the sandbox's scratch layer",
	[STEP_VIEW] = "show",
	[STEP_DIRECTORY] = "enter the start directory",
	[STEP_WALLS] = "confine the supervisor",
	[STEP_PTRACE] = "trace the sandbox",
	[STEP_FILTER] = "install the seccomp filter",
	[STEP_TERMINAL] = "set up the private terminal",
	[STEP_CGROUP] = "join the cgroup",
	[STEP_RESOURCES] = "start the sandbox",
	[STEP_PLAN] = "start the sandbox",
};

static const char *ptrace_remedy(const struct host_settings *host)
{
	if (host->yama_scope >= 3)
		return "Yama forbids all tracing; set kernel.yama.ptrace_scope=1 in /etc/sysctl.d "
		       "and reboot";
	if (host->yama_scope == 2)
		return "Yama leaves tracing to administrators; as root, run 'sysctl "
		       "kernel.yama.ptrace_scope=1'";
	if (host->traced)
		return "cordon is being traced itself, and a process has only one tracer; run it "
		       "outside the debugger, strace -f or other sandbox";
	return "allow ptrace and process_vm_readv in the container's seccomp profile, and in any "
	       "AppArmor or SELinux policy";
}

static const char *filter_remedy(int code, const struct host_settings *host)
{
	if (code == EBUSY && host->wsl)
		return "WSL2's mirrored networking holds the only seccomp listener; set "
		       "networkingMode=nat in .wslconfig and run 'wsl --shutdown'";
	if (code == EBUSY)
		return "a sandbox or container manager around cordon holds the only seccomp "
		       "listener; run cordon outside it";
	if (code == EINVAL)
		return "cordon needs Linux 5.19 or later; upgrade the kernel (on Ubuntu 22.04, "
		       "install linux-generic-hwe-22.04)";
	return "cordon needs seccomp filters with a listener; allow them in the kernel and in any "
	       "sandbox around cordon";
}

static const char *scratch_remedy(int code)
{
	if (code == EPROTONOSUPPORT)
		return "a newer cordon wrote it; upgrade cordon";
	if (code == EBADMSG)
		return "it is damaged, and was left as it is; start a new sandbox";
	if (code == ENOSPC || code == EDQUOT)
		return "free some space in the state directory, or set CORDON_STATE_DIR to another";
	return "set CORDON_STATE_DIR to a writable directory";
}

const char *explain_remedy(enum setup_step step, int code, const struct host_settings *host)
{
	if (code == EMFILE || code == ENFILE)
		return "raise the limit on open files ('ulimit -n')";
	switch (step) {
	case STEP_PROC:
		return "mount a /proc that belongs to this pid namespace";
	case STEP_LOADER:
		return host->memfd_noexec >= 2
			       ? "executable memfds are forbidden; as root, run 'sysctl "
				 "vm.memfd_noexec=1'"
			       : "allow executable memfds in the host's security policy";
	case STEP_SCRATCH:
		return scratch_remedy(code);
	case STEP_VIEW:
		return "check that it exists and that you may read it";
	case STEP_DIRECTORY:
		return "name one that the sandbox has and you may enter with -w, or a project with "
		       "-C";
	case STEP_WALLS:
		return "allow capset, seccomp and Landlock in any sandbox around cordon";
	case STEP_PTRACE:
		return ptrace_remedy(host);
	case STEP_FILTER:
		return filter_remedy(code, host);
	case STEP_TERMINAL:
		return "redirect standard input, output and error to run without one";
	case STEP_CGROUP:
		return "start cordon inside the subtree that is delegated to you, or unset "
		       "CORDON_CGROUP";
	case STEP_PLAN:
		if (code == EPROTONOSUPPORT)
			return "cordon-supervisor is of another version; install cordon again";
		break;
	case STEP_RESOURCES:
		break;
	}
	return "check free memory and the limits on processes ('ulimit -u', the container's)";
}

void explain_setup(enum setup_step step, int code, const char *object, struct problem *problem)
{
	const char *attempt =
		attempts[(size_t)step < ARRAY_LENGTH(attempts) ? step : STEP_RESOURCES];
	struct host_settings host;

	host_read_settings(&host);
	problem_set(problem, -code, "cannot %s%s%s%s: %s; %s", attempt, *object ? " '" : "", object,
		    *object ? "'" : "", strerror(code), explain_remedy(step, code, &host));
}
