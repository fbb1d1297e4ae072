#include "cli/helper.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/deadline.h"
#include "base/path.h"
#include "base/scoped.h"
#include "cli/say.h"
#include "cli/status.h"

enum {
	MOST_OUTPUT = 64 << 20
};

/* From this program's directory: as built, and as installed. PATH is never searched. */
static const char *const places[] = {"libexec", "../libexec/cordon"};

static const char *principal;

static char *find_helper(const char *directory, const char *name)
{
	for (size_t i = 0; i < ARRAY_LENGTH(places); i++) {
		scoped_free char *path = text_format("%s/%s/cordon-%s", directory, places[i], name);

		if (access(path, F_OK) == 0)
			return move_pointer(&path);
	}
	return NULL;
}

void helper_act_for(const char *cordon)
{
	principal = cordon;
}

/* The kernel marks the link once the file has lost its name. */
static bool is_replaced(void)
{
	static const char mark[] = " (deleted)";
	char path[PATH_MAX + sizeof(mark)] = "";
	const ssize_t length = readlink("/proc/self/exe", path, sizeof(path) - 1);

	return length >= (ssize_t)strlen(mark) && text_equal(path + length - strlen(mark), mark);
}

char *helper_find_cordon(struct problem *problem)
{
	if (principal)
		return text_copy(principal);

	char *self = realpath("/proc/self/exe", NULL);
	const int code = errno;

	if (!self && is_replaced())
		problem_set(problem, -code,
			    "cordon was replaced or removed while it ran, as by an upgrade, so it "
			    "cannot start its helper programs; run cordon again for what is left "
			    "to do");
	else if (!self)
		problem_set(problem, -code,
			    "cannot find this program through /proc/self/exe: %s; it needs /proc "
			    "mounted and a directory that you may enter",
			    strerror(code));
	return self;
}

char *helper_find(const char *name, struct problem *problem)
{
	scoped_free char *self = helper_find_cordon(problem);
	scoped_free char *directory = self ? path_parent(self) : NULL;
	char *helper = self ? find_helper(directory, name) : NULL;

	if (self && !helper)
		problem_set(
			problem, -ENOENT,
			"cannot find cordon-%s in %s/%s or %s/%s; build or install cordon again",
			name, directory, places[0], directory, places[1]);
	return helper;
}

static int build_words(char **argv, struct text_list *words, struct problem *problem)
{
	char *helper = helper_find(argv[0], problem);
	char *cordon = helper ? helper_find_cordon(problem) : NULL;

	if (!cordon) {
		free(helper);
		return -ENOENT;
	}
	text_list_add(words, helper);
	text_list_add(words, cordon);
	while (*++argv)
		text_list_add(words, text_copy(*argv));
	return 0;
}

static int refuse_execution(const char *helper, int code, struct problem *problem)
{
	return problem_set(problem, -code, "cannot execute '%s': %s; build or install cordon again",
			   helper, strerror(code));
}

int helper_execute(char **argv)
{
	scoped_list words = {0};
	struct problem problem = {0};

	if (build_words(argv, &words, &problem) == 0) {
		execv(words.items[0], words.items);
		refuse_execution(words.items[0], errno, &problem);
	}
	say("%s", problem.text);
	return STATUS_FAILED;
}

int helper_delegate(const char *name, char **argv)
{
	scoped_list words = {0};

	text_list_add(&words, text_copy(name));
	while (*argv)
		text_list_add(&words, text_copy(*argv++));
	return helper_execute(words.items);
}

int helper_flush(int status)
{
	if (fflush(stdout) == 0 && !ferror(stdout))
		return status;
	say("cannot write to standard output: %s", strerror(errno));
	return STATUS_FAILED;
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

int helper_start(char **argv, struct host_fd output, pid_t *pid)
{
	scoped_list words = {0};
	struct problem problem = {0};
	const int err = build_words(argv, &words, &problem);

	return err < 0 ? err : -spawn(words.items, output, pid);
}

static int collect(const char *name, pid_t pid, struct host_fd *pipe_end,
		   struct wire_writer *output, struct problem *problem)
{
	scoped_free char *text = NULL;
	const ssize_t size = host_fd_read_all(*pipe_end, MOST_OUTPUT, &text);
	int status = 0;

	host_fd_close(pipe_end);
	TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	if (size > 0)
		wire_put_raw(output, text, (size_t)size);
	if (size < 0 || output->failed)
		return problem_set(problem, -EIO, "cannot read the answer of cordon-%s: %s", name,
				   strerror(size < 0 ? (int)-size : ENOMEM));
	if (WIFSIGNALED(status))
		return problem_set(problem, -EINTR, "cordon-%s was killed by signal %d (%s)", name,
				   WTERMSIG(status), strsignal(WTERMSIG(status)));
	return WEXITSTATUS(status);
}

static void bound(pid_t pid, enum __rlimit_resource resource, uint64_t most)
{
	if (most)
		prlimit(pid, resource, &(struct rlimit){most, most}, NULL);
}

static void await_within(pid_t pid, struct host_fd output, struct helper_bounds bounds)
{
	bound(pid, RLIMIT_CPU, bounds.cpu_seconds);
#ifndef CORDON_SANITIZED /* whose shadow memory would count */
	bound(pid, RLIMIT_DATA, bounds.memory);
#endif
	if (bounds.deadline && !poll_until(output, POLLIN, bounds.deadline))
		kill(pid, SIGKILL);
}

/* Returns the exit status, or a negative errno. */
static int run_child(char **argv, struct helper_bounds bounds, struct wire_writer *output,
		     struct problem *problem)
{
	scoped_list words = {0};
	int ends[2];
	pid_t pid = 0;

	if (build_words(argv, &words, problem) < 0)
		return -ENOENT;
	if (pipe2(ends, O_CLOEXEC) < 0)
		return refuse_execution(words.items[0], errno, problem);

	/* If cordon was started to ignore it, the status would be lost. */
	const sighandler_t before = signal(SIGCHLD, SIG_DFL);
	scoped_fd ours = {ends[0]};
	scoped_fd theirs = {ends[1]};
	const int code = spawn(words.items, theirs, &pid);

	host_fd_close(&theirs);
	if (code == 0)
		await_within(pid, ours, bounds);

	const int status = code != 0 ? refuse_execution(words.items[0], code, problem)
				     : collect(argv[0], pid, &ours, output, problem);

	signal(SIGCHLD, before);
	return status;
}

static char *as_text(const struct wire_writer *bytes)
{
	return text_format("%.*s", (int)bytes->size, bytes->size ? (const char *)bytes->data : "");
}

int helper_run_within(char **argv, struct helper_bounds bounds, char **output)
{
	scoped_writer bytes = {0};
	struct problem problem = {0};
	const int status = run_child(argv, bounds, &bytes, &problem);

	if (status == -EINTR && (bounds.deadline || bounds.cpu_seconds || bounds.memory))
		say("cordon-%s was stopped, since it would have passed the run's limits", argv[0]);
	else if (status < 0)
		say("%s", problem.text);
	if (output)
		*output = as_text(&bytes);
	return status < 0 ? STATUS_FAILED : status;
}

int helper_run(char **argv, char **output)
{
	return helper_run_within(argv, (struct helper_bounds){0}, output);
}

int helper_ask(char **argv, struct wire_writer *answer, struct problem *problem)
{
	const int status = run_child(argv, (struct helper_bounds){0}, answer, problem);

	if (status <= 0)
		return status;

	scoped_free char *text = as_text(answer);

	if (status == HELPER_REFUSED)
		return problem_set(problem, -EINVAL, "%s", text);
	return problem_set(problem, -EIO,
			   "cordon-%s failed with status %d; build or install cordon again",
			   argv[0], status);
}

int helper_answer(const struct wire_writer *answer, const struct problem *problem)
{
	if (problem->text[0] || answer->failed) {
		fputs(problem->text[0] ? problem->text : "out of memory", stdout);
		return HELPER_REFUSED;
	}
	if (answer->size > 0)
		fwrite(answer->data, 1, answer->size, stdout);
	return 0;
}
