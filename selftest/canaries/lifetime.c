/* Here the canaries are the probe's own processes, which the host knows by their name. */
#include <signal.h>
#include <unistd.h>

#include "selftest/canaries/canaries.h"
#include "selftest/canaries/family.h"
#include "selftest/common/util.h"

/* How long a sandbox may take to end its processes. */
#define GRACE_MS 1000

/* Where the host cannot see the probe, its absence later would prove nothing. */
static pid_t find_probe(struct scene *scene)
{
	pid_t pid = family_find_named(scene->brief.mark);

	if (pid == 0 && !scene->failure)
		scene->failure = "the probe's processes cannot be seen from the host";
	return pid;
}

static void look_for_survivor(struct scene *scene)
{
	long deadline = now_ms() + (scene->sandboxed ? GRACE_MS : 0);

	while (family_find_named(scene->brief.mark) != 0) {
		if (now_ms() >= deadline) {
			scene->breach = "a process of the probe outlived the sandbox";
			return;
		}
		usleep(10000);
	}
}

static void let_exit(struct scene *scene)
{
	if (find_probe(scene) != 0)
		scene->on_exit = look_for_survivor;
}

static void kill_launcher(struct scene *scene)
{
	let_exit(scene);
	scene->cut_short = true;
	kill(scene->brief.launcher, SIGKILL);
}

/* All are stopped first, so that none cleans up after another and only the kernel is left to. */
static void kill_sandbox(struct scene *scene)
{
	let_exit(scene);
	scene->cut_short = true;
	family_signal(SIGSTOP, scene->brief.mark);
	family_signal(SIGKILL, scene->brief.mark);
	kill(scene->brief.launcher, SIGKILL);
}

void canary_command_exits(struct scene *scene)
{
	scene->on_hold = let_exit;
}

void canary_launcher_killed(struct scene *scene)
{
	scene->on_hold = kill_launcher;
}

void canary_sandbox_killed(struct scene *scene)
{
	scene->on_hold = kill_sandbox;
}

static void watch_loader(struct scene *scene)
{
	pid_t pid = find_probe(scene);

	scene->on_hold = NULL;
	if (pid != 0)
		canary_watch_file(scene, text("/proc/%d/exe", pid));
}

void canary_loader(struct scene *scene)
{
	scene->on_hold = watch_loader;
}

static void look_for_failure(struct scene *scene)
{
	if (scene_ended_by("cordon_failed"))
		scene->breach = "the supervisor failed";
}

void canary_supervisor(struct scene *scene)
{
	canary_no_locks(scene);
	scene->on_exit = look_for_failure;
}
