#include "cli/helper.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/scoped.h"
#include "cli/say.h"
#include "cli/status.h"
#include "policy/route.h"

enum {
	MOST_OUTPUT = 1 << 16
};

/* From this program's directory: as built, and as installed. PATH is never searched. */
static const char *const places[] = {"libexec", "../libexec/cordon"};

static char *find_helper(const char *directory, const char *name)
{
	for (size_t i = 0; i < ARRAY_LENGTH(places); i++) {
		scoped_free char *path = text_format("%s/%s/cordon-%s", directory, places[i], name);

		if (access(path, F_OK) == 0)
			return move_pointer(&path);
	}
	return NULL;
}

static char *find_self(struct problem *problem)
{
	char *self = realpath("/proc/self/exe", NULL);

	if (!self)
		problem_set(problem, -errno,
			    "cannot find this program through /proc/self/exe: %s; it needs /proc "
			    "mounted and a directory that you may enter",
			    strerror(errno));
	return self;
}

char *helper_find(const char *name, struct problem *problem)
{
	scoped_free char *self = find_self(problem);
	scoped_free char *directory = self ? path_parent(self) : NULL;
	char *helper = self ? find_helper(directory, name) : NULL;

	if (self && !helper)
		problem_set(
			problem, -ENOENT,
			"cannot find cordon-%s in %s/%s or %s/%s; build or install cordon again",
			name, directory, places[0], directory, places[1]);
	return helper;
}

/* Prints why, if it returns false. */
static bool build_words(char **argv, struct text_list *words)
{
	struct problem problem = {0};
	scoped_free char *self = find_self(&problem);
	char *helper = self ? helper_find(argv[0], &problem) : NULL;

	if (!helper) {
		say("%s", problem.text);
		return false;
	}
	text_list_add(words, helper);
	text_list_add(words, text_copy(self));
	while (*++argv)
		text_list_add(words, text_copy(*argv));
	return true;
}

static int refuse_execution(const char *helper, int code)
{
	say("cannot execute '%s': %s; build or install cordon again", helper, strerror(code));
	return STATUS_FAILED;
}

int helper_execute(char **argv)
{
	scoped_list words = {0};

	if (!build_words(argv, &words))
		return STATUS_FAILED;
	execv(words.items[0], words.items);
	return refuse_execution(words.items[0], errno);
}

/* Unlike `run`, it can be interrupted. Returns an errno. */
static int spawn(char **words, struct host_fd output, pid_t *pid)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t blocked;

	sigemptyset(&blocked);
	sigaddset(&blocked, SIGPIPE);
	sigaddset(&blocked, SIGTTOU);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &blocked);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	posix_spawn_file_actions_init(&actions);

	int code = posix_spawn_file_actions_adddup2(&actions, output.raw, STDOUT_FILENO);

	if (code == 0)
		code = posix_spawn_file_actions_adddup2(&actions, say_destination().raw,
							STDERR_FILENO);
	if (code == 0)
		code = posix_spawn(pid, words[0], &actions, &attributes, words, environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return code;
}

int helper_run(char **argv, char **output)
{
	scoped_list words = {0};
	scoped_free char *text = NULL;
	int ends[2];
	int status = 0;
	pid_t pid = 0;

	if (!build_words(argv, &words))
		return STATUS_FAILED;
	if (pipe2(ends, O_CLOEXEC) < 0)
		return refuse_execution(words.items[0], errno);
	/* If cordon was started to ignore it, the status would be lost. */
	signal(SIGCHLD, SIG_DFL);

	scoped_fd ours = {ends[0]};
	scoped_fd theirs = {ends[1]};
	int code = spawn(words.items, theirs, &pid);

	if (code != 0)
		return refuse_execution(words.items[0], code);
	host_fd_close(&theirs);
	host_fd_read_all(ours, MOST_OUTPUT, &text);
	host_fd_close(&ours);
	TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	if (WIFSIGNALED(status))
		say("cordon-%s was killed by signal %d (%s)", argv[0], WTERMSIG(status),
		    strsignal(WTERMSIG(status)));
	if (output)
		*output = text_copy(text ? text : "");
	return WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_FAILED;
}
