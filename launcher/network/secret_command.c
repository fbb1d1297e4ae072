#include "launcher/network/secret_command.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/deadline.h"
#include "base/number.h"
#include "base/scoped.h"
#include "cli/say.h"
#include "policy/environment.h"
#include "policy/net/secrets.h"

#define EXPIRY "expires_in="

enum {
	PATIENCE_SECONDS = 10,
	MOST_OUTPUT = SECRET_LONGEST + 64,
	/* Its exit is polled for, since something that it started may keep the pipe open. */
	CHECK_MS = 50,
	LAST_CHECKS_MS = 1,
	/* A guest can make a command fail as often as it likes. */
	MOST_COMPLAINTS = 20,
};

static void complain(const struct secret_rule *secret, const char *cause)
{
	static unsigned complaints;

	if (complaints < MOST_COMPLAINTS) {
		complaints++;
		say("the command of --secret-from %s %s; run it by hand to see why", secret->name,
		    cause);
	}
}

static void build_environment(const struct secret_rule *secret, const struct egress_event *request,
			      struct text_list *out)
{
	for (char **variable = environ; variable && *variable; variable++)
		text_list_add(out, text_copy(*variable));
	environment_set(out, "CORDON_SECRET", secret->name);
	environment_set(out, "CORDON_HOST", request->object);
	environment_set(out, "CORDON_VERB", request->verb);
	environment_set(out, "CORDON_PATH", request->path);
}

/* Its errors could quote the value, so they go nowhere. Returns an errno. */
static int arrange_descriptors(posix_spawn_file_actions_t *actions, struct host_fd output)
{
	int code = posix_spawn_file_actions_adddup2(actions, output.raw, STDOUT_FILENO);

	if (code == 0)
		code = posix_spawn_file_actions_addopen(actions, STDIN_FILENO, "/dev/null", O_RDWR,
							0);
	if (code == 0)
		code = posix_spawn_file_actions_adddup2(actions, STDIN_FILENO, STDERR_FILENO);
	return code ? code : posix_spawn_file_actions_addclosefrom_np(actions, STDERR_FILENO + 1);
}

/*
 * A session of its own keeps it off the terminal, and lets all of it be killed. Returns an errno.
 */
static int spawn(const char *command, char **environment, struct host_fd output, pid_t *pid)
{
	char *const words[] = {"sh", "-c", (char *)command, NULL};
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t none;

	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
	posix_spawn_file_actions_init(&actions);

	int code = arrange_descriptors(&actions, output);

	if (code == 0)
		code = posix_spawn(pid, "/bin/sh", &actions, &attributes, words, environment);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return code;
}

bool secret_command_start(struct secret_command *run, const struct secret_rule *secret,
			  const struct egress_event *request)
{
	scoped_list environment = {0};
	int ends[2] = {-1, -1};
	int code = pipe2(ends, O_CLOEXEC) < 0 ? errno : 0;
	scoped_fd ours = {ends[0]};
	scoped_fd theirs = {ends[1]};
	pid_t pid = 0;

	/* If cordon was started to ignore it, the status would be lost. */
	signal(SIGCHLD, SIG_DFL);
	build_environment(secret, request, &environment);
	if (code == 0)
		code = spawn(secret->command, environment.items, theirs, &pid);
	if (code != 0) {
		scoped_free char *cause = text_format("could not start (%s)", strerror(code));

		complain(secret, cause);
		return false;
	}
	fcntl(ours.raw, F_SETFL, O_NONBLOCK);
	*run = (struct secret_command){pid, secret, host_fd_move(&ours),
				       clock_now() + PATIENCE_SECONDS * 1000,
				       .text = must_have(calloc(1, MOST_OUTPUT + 1))};
	return true;
}

uint64_t secret_command_watch(const struct secret_command *run, struct pollfd *watch)
{
	*watch = (struct pollfd){.fd = run->pid ? run->output.raw : -1, .events = POLLIN};
	if (!run->pid)
		return NEVER;
	return clock_now() + (host_fd_valid(run->output) ? CHECK_MS : LAST_CHECKS_MS);
}

static void read_output(struct secret_command *run)
{
	while (host_fd_valid(run->output) && run->size < MOST_OUTPUT) {
		const ssize_t size =
			read(run->output.raw, run->text + run->size, MOST_OUTPUT - run->size);

		if (size < 0 && errno == EAGAIN)
			return;
		if (size <= 0)
			host_fd_close(&run->output);
		else
			run->size += (size_t)size;
	}
}

static const char *take_line(char **rest)
{
	char *line = strsep(rest, "\n");
	const size_t length = line ? strlen(line) : 0;

	if (length > 0 && line[length - 1] == '\r')
		line[length - 1] = '\0';
	return line ? line : "";
}

/* Returns NULL, or what is wrong. */
static char *parse_output(struct secret_command *run, struct egress_order *answer)
{
	const bool has_nul = strlen(run->text) < run->size;
	char *rest = run->text;
	const char *value = take_line(&rest);
	const char *more = take_line(&rest);
	const int seconds = text_starts(more, EXPIRY) ? parse_index(more + strlen(EXPIRY)) : -1;

	if (has_nul || !secret_is_usable(value))
		return text_copy("did not print " SECRET_SHAPE);
	if ((*more && seconds < 0) || (rest && *rest))
		return text_copy("printed more after the value than a line " EXPIRY "SECONDS");
	EGRESS_SET(answer->text, value);
	answer->seconds = seconds > 0 ? (uint32_t)seconds : 0;
	answer->is_yes = true;
	return NULL;
}

static char *judge_ending(struct secret_command *run, const siginfo_t *ending,
			  struct egress_order *answer)
{
	if (run->size == MOST_OUTPUT)
		return text_copy("printed more than " SECRET_SHAPE);
	if (!ending->si_pid)
		return text_format("did not end within %d seconds", PATIENCE_SECONDS);
	if (ending->si_code != CLD_EXITED)
		return text_format("was killed by signal %d", ending->si_status);
	if (ending->si_status != 0)
		return text_format("exited with status %d", ending->si_status);
	return parse_output(run, answer);
}

static void forget(struct secret_command *run)
{
	TEMP_FAILURE_RETRY(waitpid(run->pid, NULL, 0));
	host_fd_close(&run->output);
	explicit_bzero(run->text, MOST_OUTPUT);
	free(run->text);
	*run = (struct secret_command){0};
}

bool secret_command_advance(struct secret_command *run, struct egress_order *answer)
{
	siginfo_t ending = {0};

	/* It stays unreaped, so that its group's number is still its own when that is killed. */
	waitid(P_PID, (id_t)run->pid, &ending, WEXITED | WNOHANG | WNOWAIT);
	read_output(run);
	if (!ending.si_pid && run->size < MOST_OUTPUT && clock_now() < run->deadline)
		return false;

	scoped_free char *fault = judge_ending(run, &ending, answer);

	if (fault) {
		complain(run->secret, fault);
		secret_command_stop(run);
	} else {
		forget(run);
	}
	return true;
}

void secret_command_stop(struct secret_command *run)
{
	if (!run->pid)
		return;
	kill(-run->pid, SIGKILL);
	forget(run);
}
