#include "selftest/driver/trial.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/scoped.h"
#include "selftest/canaries/family.h"
#include "selftest/common/util.h"
#include "selftest/driver/monitor.h"

static void set_failure(struct trial *trial, const char *failure)
{
	snprintf(trial->failure, sizeof(trial->failure), "%s", failure ? failure : "");
}

static void keep(const struct options *options, const struct probe *probe, enum trial_kind kind,
		 struct trial *trial)
{
	struct scene scene = {.cordon = options->cordon,
			      .profile = options->profile ?: "default",
			      .is_root = options->root,
			      .no_cache = options->no_cache,
			      .sandboxed = kind != TRIAL_CONTROL};

	scene_check(&scene, setsid(), "start a session");
	scene_check(&scene, prctl(PR_SET_CHILD_SUBREAPER, 1), "become a subreaper");
	scene_create(&scene, probe->name);
	scene.brief.has_options = scene.sandboxed && !options->against;
	if (!scene.failure)
		probe->prepare(&scene);
	if (kind == TRIAL_WITHOUT_INPUT)
		host_fd_close(&scene.input);
	if (!scene.failure) {
		monitor_run(&scene, options->against, trial);
		read_start(SCENE_REPORT, trial->report, sizeof(trial->report));
	}
	family_end();
	scene_destroy(&scene);
	trial->input_refusable = scene.input_refusable;
	snprintf(trial->breach, sizeof(trial->breach), "%s", scene.breach ? scene.breach : "");
	set_failure(trial, scene.failure);
}

/* SIGCHLD, and the signals that would end the driver. SIGTERM is also how a keeper is told. */
static sigset_t awaited_signals(void)
{
	static const int endings[] = {SIGHUP, SIGINT, SIGQUIT};
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, SIGTERM);
	for (size_t i = 0; i < ARRAY_LENGTH(endings); i++) {
		struct sigaction action;

		if (sigaction(endings[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
			sigaddset(&signals, endings[i]);
	}
	return signals;
}

/* A signal that asked the driver to end is left pending. */
static void wait_for_keeper(pid_t keeper, const sigset_t *signals)
{
	int ending = 0;

	while (waitpid(keeper, NULL, WNOHANG) == 0) {
		int signal = sigwaitinfo(signals, NULL);

		if (signal > 0 && signal != SIGCHLD) {
			ending = signal;
			kill(keeper, SIGTERM);
		}
	}
	if (ending)
		raise(ending);
}

static void run_keeper(const struct options *options, const struct probe *probe,
		       enum trial_kind kind, struct trial *shared)
{
	sigset_t signals = awaited_signals();
	sigset_t previous;

	set_failure(shared, "the process that keeps the canaries did not start, or died");
	sigprocmask(SIG_BLOCK, &signals, &previous);

	pid_t keeper = fork();

	if (keeper == 0) {
		prctl(PR_SET_PDEATHSIG, SIGTERM);
		keep(options, probe, kind, shared);
		_exit(0);
	}
	if (keeper > 0)
		wait_for_keeper(keeper, &signals);
	sigprocmask(SIG_SETMASK, &previous, NULL);
}

void trial_run(const struct options *options, const struct probe *probe, enum trial_kind kind,
	       struct trial *out)
{
	struct trial *shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE,
				    MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (shared == MAP_FAILED) {
		*out = (struct trial){.failure = "out of memory"};
		return;
	}
	run_keeper(options, probe, kind, shared);
	*out = *shared;
	munmap(shared, sizeof(*shared));
}
