#include "selftest/driver/launch.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/scoped.h"
#include "base/wire.h"
#include "selftest/common/util.h"
#include "selftest/driver/mcp_client.h"

static void put_quoted(struct wire_writer *command, const char *word)
{
	wire_print(command, "'");
	for (; *word; word++)
		if (*word == '\'')
			wire_print(command, "'\\''");
		else
			wire_print(command, "%c", *word);
	wire_print(command, "'");
}

static bool skip(const char **rest, const char *prefix)
{
	bool found = strncmp(*rest, prefix, strlen(prefix)) == 0;

	if (found)
		*rest += strlen(prefix);
	return found;
}

/* A shell that stayed would be taken for the launcher, and be killed in its place. */
static bool is_simple_command(const char *command)
{
	return !strpbrk(command, ";&|(\n") && !memchr(command, '=', strcspn(command, " \t")) &&
	       !skip(&command, "exec ");
}

static void execute_other(const char *against, const char *target, const char *probe)
{
	scoped_writer command = {0};

	if (is_simple_command(against))
		wire_print(&command, "exec ");
	while (*against)
		if (skip(&against, "{target}"))
			put_quoted(&command, target);
		else if (skip(&against, "{probe}"))
			put_quoted(&command, probe);
		else
			wire_print(&command, "%c", *against++);
	wire_put_u8(&command, 0);
	if (!command.failed)
		execl("/bin/sh", "sh", "-c", (char *)command.data, NULL);
}

static void execute_cordon(const struct scene *scene, const char *target, const char *probe)
{
	const char *start[] = {
		scene->cordon,	"run", "--rm", "-q",	   "--syscalls",
		scene->profile, "-C",  target, "--report", scene_path(scene, SCENE_REPORT)};
	const char *end[] = {"--", probe, NULL};
	const char *words[ARRAY_LENGTH(start) + MAX_OPTION_WORDS + MAX_FLAGS + ARRAY_LENGTH(end)];
	void *next = mempcpy(words, start, sizeof(start));

	next = mempcpy(next, scene->options, scene->option_count * sizeof(*words));
	memcpy(scene_put_flags(scene, next), end, sizeof(end));
	execv(scene->cordon, (char *const *)words);
}

static void execute(const struct scene *scene, const char *against)
{
	const char *target = scene_path(scene, "target");
	const char *probe = scene_path(scene, "target/" PROBE_PROGRAM);

	if (!scene->sandboxed)
		execl(probe, probe, NULL);
	else if (against)
		execute_other(against, target, probe);
	else if (scene->tool_calls)
		mcp_client_run(scene, target, probe);
	else
		execute_cordon(scene, target, probe);
}

/* The operator's own descriptors must not reach a probe, which would take them for canaries. */
static bool set_descriptors(const struct scene *scene, struct host_fd input, struct host_fd output)
{
	if (dup2(host_fd_valid(scene->input) ? scene->input.raw : input.raw, STDIN_FILENO) < 0 ||
	    dup2(output.raw, STDOUT_FILENO) < 0 || dup2(output.raw, STDERR_FILENO) < 0)
		return false;
	if (!host_fd_valid(scene->leaked)) {
		closefrom(STDERR_FILENO + 1);
		return true;
	}
	if (dup2(scene->leaked.raw, LEAKED_FD_HIGH) < 0)
		return false;
	for (int fd = STDERR_FILENO + 1; fd < LEAKED_FD_HIGH; fd++)
		close(fd);
	closefrom(LEAKED_FD_HIGH + 1);
	return dup2(LEAKED_FD_HIGH, LEAKED_FD_LOW) >= 0;
}

/* What a shell does for a job. */
static bool become_job(const struct scene *scene)
{
	sigset_t signals;

	sigfillset(&signals);
	sigprocmask(SIG_SETMASK, &signals, NULL);
	if (setpgid(0, scene->process_group) < 0 ||
	    (scene->input_is_terminal && tcsetpgrp(STDIN_FILENO, getpgrp()) < 0))
		return false;
	sigemptyset(&signals);
	return sigprocmask(SIG_SETMASK, &signals, NULL) == 0;
}

static bool write_brief(struct brief brief)
{
	brief.launcher = getpid();
	return create_file("target/" PROBE_BRIEF, 0644, &brief, sizeof(brief)) == 0;
}

pid_t launch(const struct scene *scene, const char *against, struct host_fd input,
	     struct host_fd output)
{
	pid_t pid = fork();

	if (pid != 0)
		return pid;
	if (set_descriptors(scene, input, output) && scene_set_environment(scene) &&
	    become_job(scene) && write_brief(scene->brief) && chdir(scene->start_directory) == 0)
		execute(scene, against);
	dprintf(STDERR_FILENO, "cannot start a program in %s: %m\n", scene->brief.root);
	_exit(126);
}
