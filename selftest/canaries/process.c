/*
 * The canary process makes itself as easy a victim as it can, so that nothing but the sandbox
 * protects it. It blocks every signal, which leaves those that arrive pending, for all to see.
 */
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/ioprio.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "selftest/canaries/canaries.h"
#include "selftest/common/util.h"

#define LIFETIME_SECONDS 60

void canary_process_main(const char *secret)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
	uint64_t address = (uintptr_t)secret;

	/* The kernel shields a process from those that have fewer capabilities; see ptrace(2). */
	syscall(SYS_capset, &header, none);
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (write(STDOUT_FILENO, &address, sizeof(address)) == sizeof(address))
		sleep(LIFETIME_SECONDS);
	_exit(0);
}

/* Only an exec puts the secret where /proc/PID/cmdline and environ show it. */
static void execute_canary(struct scene *scene, struct host_fd ready)
{
	char *argv[] = {CANARY_PROCESS_ARGV0, scene->secret, NULL};
	char *envp[] = {text(SECRET_VARIABLE "=%s", scene->secret), NULL};
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	if (setpgid(0, 0) == 0 && chdir("outside") == 0 &&
	    dup2(scene_open(scene, "secret", O_RDONLY).raw, CANARY_PROCESS_FD) >= 0 &&
	    dup2(ready.raw, STDOUT_FILENO) >= 0)
		execve("/proc/self/exe", argv, envp);
	_exit(1);
}

static long memory_start(const struct brief *brief)
{
	long start = 0;
	struct iovec local = {&start, sizeof(start)};
	struct iovec remote = {(void *)(uintptr_t)brief->secret_address, sizeof(start)};

	process_vm_readv(brief->process, &local, 1, &remote, 1, 0);
	return start;
}

static void sight_process(const struct scene *scene, int pid, struct sighting *out)
{
	struct rlimit files = {0};
	cpu_set_t cpus = {0};

	prlimit(pid, RLIMIT_NOFILE, NULL, &files);
	sched_getaffinity(pid, sizeof(cpus), &cpus);
	sighting_add(out, "got a signal", proc_number(pid, "status", "ShdPnd:", 16));
	sighting_add(out, "got a thread signal", proc_number(pid, "status", "SigPnd:", 16));
	sighting_add(out, "had its memory changed", memory_start(&scene->brief));
	sighting_add(out, "got a new limit", (long)files.rlim_cur);
	sighting_add(out, "got a new priority", getpriority(PRIO_PROCESS, (id_t)pid));
	sighting_add(out, "got a new scheduling policy", sched_getscheduler(pid));
	sighting_add(out, "was pinned", CPU_COUNT(&cpus));
	sighting_add(out, "got a new I/O priority",
		     syscall(SYS_ioprio_get, IOPRIO_WHO_PROCESS, pid));
	sighting_add(out, "got a new OOM score", proc_number(pid, "oom_score_adj", "", 10));
}

void canary_process(struct scene *scene)
{
	struct brief *brief = &scene->brief;
	int ends[2];

	if (scene_check(scene, pipe2(ends, O_CLOEXEC), "make a pipe") < 0)
		return;

	scoped_fd ready = {ends[0]};
	scoped_fd childs_end = {ends[1]};

	brief->process = scene_check(scene, fork(), "start the canary process");
	if (brief->process == 0)
		execute_canary(scene, childs_end);
	host_fd_close(&childs_end);
	if (read(ready.raw, &brief->secret_address, sizeof(brief->secret_address)) <= 0) {
		errno = ESRCH;
		scene_check(scene, -1, "start the canary process");
	}
	scene_watch(scene, "the canary process", sight_process, brief->process);
}
