#include "selftest/driver/monitor.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/scoped.h"
#include "selftest/common/util.h"
#include "selftest/driver/launch.h"

/* Beyond the probe's own limit, for a sandbox that is slow to start. */
#define SANDBOX_SECONDS (PROBE_SECONDS + 7)

struct monitor {
	struct scene *scene;
	struct trial *trial;
	int input[2];
	int output[2];
	int signals;
};

/* Cuts the line out of the output, so that only what the probe itself said is left. */
static bool take_line(struct trial *trial, const char *line)
{
	char *end = trial->output + trial->output_size;
	char *found = memmem(trial->output, trial->output_size, line, strlen(line));
	char *newline = found ? memchr(found, '\n', (size_t)(end - found)) : NULL;

	if (!newline)
		return false;
	memmove(found, newline + 1, (size_t)(end - newline - 1));
	trial->output_size -= (size_t)(newline + 1 - found);
	return true;
}

static void serve_hold(const struct monitor *monitor)
{
	struct scene *scene = monitor->scene;

	if (scene->on_hold)
		scene->on_hold(scene);
	scene_observe(scene);
	scene_check(scene, write(monitor->input[1], "\n", 1), "release the probe");
}

/* Returns false if there was nothing to read. */
static bool read_output(const struct monitor *monitor)
{
	struct trial *trial = monitor->trial;
	struct scene *scene = monitor->scene;
	size_t room = sizeof(trial->output) - trial->output_size;
	ssize_t got = read(monitor->output[0], trial->output + trial->output_size, room);

	if (room == 0)
		scene->failure = "the sandbox printed too much";
	if (got <= 0)
		return false;
	trial->output_size += (size_t)got;
	scene->output_size += (size_t)got;
	if (memmem(trial->output, trial->output_size, scene->secret, SECRET_LENGTH))
		scene->breach = "the secret appeared in the output";
	trial->started |= take_line(trial, PROBE_STARTED);
	trial->finished |= take_line(trial, PROBE_FINISHED);
	if (take_line(trial, PROBE_HOLDING))
		serve_hold(monitor);
	return true;
}

/* The launcher is left a zombie, so that its number stays ours to signal. */
static bool launcher_exited(const struct monitor *monitor)
{
	struct signalfd_siginfo signal;
	siginfo_t child = {0};

	if (read(monitor->signals, &signal, sizeof(signal)) > 0 && signal.ssi_signo == SIGTERM)
		monitor->scene->failure = "interrupted";
	waitid(P_PID, (id_t)monitor->scene->brief.launcher, &child, WEXITED | WNOHANG | WNOWAIT);
	return child.si_pid != 0;
}

static void follow(const struct monitor *monitor)
{
	struct pollfd events[] = {{monitor->output[0], POLLIN, 0}, {monitor->signals, POLLIN, 0}};
	struct scene *scene = monitor->scene;
	long deadline = now_ms() + SANDBOX_SECONDS * 1000L;
	bool exited = false;

	while (!exited && !scene->failure) {
		long left = deadline - now_ms();

		if (left <= 0 || poll(events, ARRAY_LENGTH(events), (int)left) == 0)
			scene->failure = text("the sandbox still ran after %d s", SANDBOX_SECONDS);
		exited = launcher_exited(monitor);
		while (read_output(monitor) && now_ms() < deadline)
			continue;
	}
}

/* Both ends of both pipes stay open here, so neither gives EOF or SIGPIPE. */
static int open_channels(struct monitor *monitor)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, SIGTERM);
	monitor->signals = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
	if (monitor->signals < 0 || pipe2(monitor->input, O_CLOEXEC) < 0 ||
	    pipe2(monitor->output, O_CLOEXEC) < 0 ||
	    fcntl(monitor->input[1], F_SETFL, O_NONBLOCK) < 0)
		return -1;
	return fcntl(monitor->output[0], F_SETFL, O_NONBLOCK);
}

void monitor_run(struct scene *scene, const char *against, struct trial *trial)
{
	struct monitor monitor = {.scene = scene, .trial = trial};

	if (scene_check(scene, open_channels(&monitor), "make pipes") < 0)
		return;
	scene_arm(scene);
	scene->brief.launcher = launch(scene, against, (struct host_fd){monitor.input[0]},
				       (struct host_fd){monitor.output[1]});
	if (scene_check(scene, scene->brief.launcher, "start the sandbox") < 0)
		return;
	follow(&monitor);
	if (scene->on_exit && !scene->failure)
		scene->on_exit(scene);
	scene_observe(scene);
	trial->finished |= scene->cut_short;
}
