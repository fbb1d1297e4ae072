/*
 * The policy and the report travel in memfds, so nothing is left behind, and `ps` shows no value.
 */
#include "policy/tool/learn_run.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/scoped.h"
#include "cli/helper.h"
#include "cli/json.h"
#include "cli/say.h"
#include "cli/status.h"
#include "policy/tool/write.h"
#include "protocol/helper.h"

static int store_policy(const struct policy *policy, struct host_fd file, struct problem *problem)
{
	struct policy passing = *policy;
	scoped_writer text = {0};

	passing.remove = true;
	passing.detach = passing.network.ask = false;

	int err = write_policy(&passing, NULL, NULL, &text, problem);

	return err < 0 ? err : host_fd_write_all(file, text.data, text.size);
}

__attribute__((noreturn)) static void become_run(const char *cordon, struct host_fd policy,
						 struct host_fd report, char **command,
						 bool learns_calls)
{
	scoped_list words = {0};

	text_list_add(&words, text_copy(cordon));
	text_list_add(&words, text_copy("run"));
	text_list_add(&words, text_format("--policy=/proc/self/fd/%d", policy.raw));
	text_list_add(&words, text_format("--report=/proc/self/fd/%d", report.raw));
	text_list_add(&words, text_copy("--"));
	while (*command)
		text_list_add(&words, text_copy(*command++));
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	setenv(POLICY_LEARNS_VARIABLE, learns_calls ? POLICY_LEARNS_CALLS : "1", true);
	execv(cordon, words.items);
	say("cannot execute '%s': %s", cordon, strerror(errno));
	_exit(STATUS_FAILED);
}

/* As system(3): Ctrl-C ends the command, and what it was refused until then still counts. */
static void await_run(pid_t child)
{
	signal(SIGINT, SIG_IGN);
	signal(SIGQUIT, SIG_IGN);
	TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
}

static int copy_report(json_t *report, const char *path, struct problem *problem)
{
	scoped_fd file = HOST_FD_NONE;
	int err = host_fd_open(path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, &file);

	if (err == 0)
		err = json_write(file, json_incref(report));
	return err < 0 ? problem_set(problem, err, "cannot write --report '%s': %s", path,
				     strerror(-err))
		       : 0;
}

static json_t *take_report(struct host_fd file, const char *copy, struct problem *problem)
{
	json_t *report = json_loadfd(file.raw, 0, NULL);
	const char *cause = json_string_value(json_object_get(report, "cause"));

	if (!cause)
		problem_set(problem, -EIO, "the run left no report, so nothing was learnt");
	else if ((!copy || copy_report(report, copy, problem) == 0) &&
		 !text_equal(cause, "cordon_failed"))
		return report;
	json_decref(report);
	return NULL;
}

json_t *learn_run(const struct policy *policy, char **command, struct problem *problem)
{
	scoped_free char *cordon = helper_find_cordon(problem);
	scoped_fd rules = HOST_FD_NONE;
	scoped_fd report = HOST_FD_NONE;
	int err = cordon ? host_fd_adopt(memfd_create("cordon-policy", 0), &rules) : -ENOENT;

	if (err == 0)
		err = host_fd_adopt(memfd_create("cordon-report", 0), &report);
	if (err == 0)
		err = store_policy(policy, rules, problem);

	const pid_t child = err < 0 ? err : (pid_t)checked(fork());

	if (child == 0)
		become_run(cordon, rules, report, command, policy->learns_calls);
	if (child < 0) {
		problem_set(problem, child, "cannot start the run: %s", strerror(-child));
		return NULL;
	}
	await_run(child);
	return take_report(report, policy->report, problem);
}
