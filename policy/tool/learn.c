/* `cordon learn`. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/scoped.h"
#include "cli/say.h"
#include "cli/status.h"
#include "policy/tool/learn_logs.h"
#include "policy/tool/learn_rules.h"
#include "policy/tool/learn_run.h"
#include "policy/tool/shareable.h"
#include "policy/tool/tool.h"

#define HEADING                                                                                \
	"# Written by `cordon learn`. The command chose what to ask for, so read this before " \
	"you use it.\n"

struct request {
	struct policy policy;
	struct policy asked; /* what the file gets, since other jobs will read it */
	char *output;
	struct text_list logs;
	bool force;
	bool narrows_calls;
};

static const struct command learn_command = {
	.name = "learn",
	.usage = "-o FILE [OPTION...] {--from AUDIT | [--] COMMAND [ARG...]}",
	.description =
		"Runs COMMAND as 'cordon run --rm' does, and writes a policy with the options and\n"
		"what it was refused. Sensitive entries are marked, and most are commented out.\n"
		"A command that stops at its first refusal needs several rounds:\n\n"
		"  cordon learn -o FILE --policy FILE --force -- COMMAND\n\n"
		"With --from it runs nothing, and writes the narrowest policy that allows what "
		"the\n"
		"runs of an audit log did, such as a run with --allow-net @public.",
	.settings =
		(const struct setting[]){
			{"output", 'o', SETTING_TEXT, offsetof(struct request, output), "FILE",
			 "where to write the policy"},
			{"from", 0, SETTING_LIST, offsetof(struct request, logs), "AUDIT",
			 "learn from this audit log; repeatable"},
			{"narrow-syscalls", 0, SETTING_FLAG,
			 offsetof(struct request, narrows_calls), NULL,
			 "also write the fewest calls that COMMAND needs"},
			{"force", 0, SETTING_FLAG, offsetof(struct request, force), NULL,
			 "replace FILE if it exists"},
			{0},
		},
};

static int refuse_output(const char *path, int err, struct problem *problem)
{
	if (err == -EEXIST)
		return problem_set(problem, err,
				   "'%s' exists; replace it with --force, and add --policy %s to "
				   "keep its values",
				   path, path);
	return problem_set(problem, err, "cannot write '%s': %s; choose another -o FILE", path,
			   strerror(-err));
}

/* Such as /dev/stdout, which is written to and never replaced. */
static bool is_stream(const char *path)
{
	return layout_reserves(path);
}

/* Before the run, which may be long. */
static int check_output(const struct request *request)
{
	const char *path = request->output;
	scoped_free char *beside = text_format("%.*s.", (int)(basename(path) - path), path);
	struct stat status;

	if (is_stream(path))
		return (int)checked(access(path, F_OK));
	if (lstat(path, &status) == 0 && (S_ISDIR(status.st_mode) || !request->force))
		return S_ISDIR(status.st_mode) ? -EISDIR : -EEXIST;
	return (int)checked(access(beside, W_OK | X_OK));
}

/* A link is replaced and not followed, since the project may have planted it. */
static int replace_file(const struct request *request, const struct wire_writer *text)
{
	scoped_free char *draft = text_format("%s.XXXXXX", request->output);
	scoped_fd file = HOST_FD_NONE;
	int err = host_fd_adopt(mkostemp(draft, O_CLOEXEC), &file);

	if (err < 0)
		return err;
	err = host_fd_write_all(file, text->data, text->size);
	if (err == 0 && !request->force && access(request->output, F_OK) == 0)
		err = -EEXIST;
	if (err == 0)
		err = (int)checked(rename(draft, request->output));
	if (err < 0)
		unlink(draft);
	return err;
}

static int save(const struct request *request, const struct wire_writer *text)
{
	scoped_fd file = HOST_FD_NONE;

	if (!is_stream(request->output))
		return replace_file(request, text);

	/* Opened anew, a file there would not share the shell's offset. */
	int err = text_equal(request->output, "/dev/stdout")
			  ? host_fd_duplicate((struct host_fd){STDOUT_FILENO}, &file)
			  : host_fd_open(request->output, O_WRONLY | O_APPEND, &file);

	return err < 0 ? err : host_fd_write_all(file, text->data, text->size);
}

static void say_result(const char *path, const struct additions *additions, bool failed)
{
	size_t active = 0;

	for (size_t i = 0; i < additions->count; i++) {
		const struct addition *addition = &additions->items[i];

		active += addition->is_active;
		if (addition->remark[0])
			say("%s %s %s (%s)", addition->is_active ? "added" : "commented out",
			    addition->setting->name, addition->value, addition->remark);
	}
	say("wrote %s with %zu new %s%s", path, active, active == 1 ? "entry" : "entries",
	    failed && active ? "; the command failed, and with this policy it may ask for more"
			     : "");
}

static const char *stored_file(const struct request *request)
{
	return is_stream(request->output) ? NULL : request->output;
}

static int write_learned(struct request *request, const struct additions *additions, bool failed,
			 struct problem *problem)
{
	scoped_writer text = {0};

	wire_print(&text, HEADING);
	shareable_drop_values(&request->asked, stored_file(request));

	int err = write_policy(&request->asked, additions, stored_file(request), &text, problem);

	if (err == 0)
		err = save(request, &text);
	if (err < 0)
		return refuse_output(request->output, err, problem);
	say_result(request->output, additions, failed);
	return 0;
}

static int learn_from_logs(struct request *request, struct problem *problem)
{
	scoped_additions additions = {0};
	const int err = learn_logs(&request->logs, &request->asked, stored_file(request),
				   &additions, problem);

	return err < 0 ? err : write_learned(request, &additions, false, problem);
}

/* A command that has failed has not shown all that it needs, so nothing is taken from it. */
static void learn_calls(const json_t *report, bool failed, struct policy *asked,
			struct additions *out)
{
	const json_t *calls = json_object_get(report, "syscalls");
	const char *value =
		json_string_value(json_object_get(calls, failed ? "remedy" : "narrowest"));

	if (value) {
		text_replace(&asked->syscalls, NULL);
		additions_add(out, setting_find(policy_settings, "syscalls"), value,
			      failed ? "with those that the command was refused" : "", true);
	}
	if (failed && asked->learns_calls)
		say("the command failed, so its system calls are not narrowed yet; learn again "
		    "with this policy");
}

static int learn_from_run(struct request *request, char **command, struct problem *problem)
{
	scoped_resolved_policy resolved = RESOLVED_POLICY_NONE;
	scoped_additions additions = {0};
	/* The name that --ci derives is not the run's, since that has --rm. */
	int err = request->asked.name || request->asked.from
			  ? policy_recall(&resolved, &request->policy, problem)
			  : 0;

	if (err == 0)
		err = policy_resolve(&resolved, &request->policy, problem);
	policy_blame(&request->policy, problem);

	request->asked.learns_calls = request->narrows_calls;
	if (request->narrows_calls && !request->asked.syscalls)
		request->asked.syscalls = text_copy(request->policy.syscalls ?: "strict");

	json_auto_t *report = err < 0 ? NULL : learn_run(&request->asked, command, problem);

	if (!report)
		return -ECANCELED;

	const bool failed = json_integer_value(json_object_get(report, "exit_status")) != 0;

	learn_rules(report, &request->policy, &resolved, &additions);
	learn_calls(report, failed, &request->asked, &additions);
	return write_learned(request, &additions, failed, problem);
}

static int learn(struct request *request, char **command, struct problem *problem)
{
	const bool has_logs = request->logs.count > 0;

	if (has_logs && *command)
		return problem_set(problem, -EINVAL,
				   "--from runs nothing; drop it, or the command '%s'", *command);
	if (has_logs && request->narrows_calls)
		return problem_set(problem, -EINVAL,
				   "an audit log does not list system calls; drop "
				   "--narrow-syscalls, or give a command in place of --from");
	if (has_logs && !request->output)
		return problem_set(
			problem, -EINVAL,
			"name a file for the policy: cordon learn --from AUDIT -o policy.yaml");
	if (!request->output || (!has_logs && !*command && request->policy.command.count == 0))
		return problem_set(
			problem, -EINVAL,
			"name a file and a command: cordon learn -o policy.yaml -- make");
	if (request->policy.user && account_become(request->policy.user, problem) < 0)
		return -EPERM;

	const int err = check_output(request);

	if (err < 0)
		return refuse_output(request->output, err, problem);
	return has_logs ? learn_from_logs(request, problem)
			: learn_from_run(request, command, problem);
}

int learn_main(char **argv)
{
	struct request request = {0};
	struct problem problem = {0};
	int status = 0;
	char **command = tool_parse(&learn_command, argv, &request, &request.asked, &status);

	if (command && learn(&request, command, &problem) < 0)
		status = problem.text[0] ? tool_fail(&problem) : STATUS_FAILED;
	policy_free(&request.policy);
	policy_free(&request.asked);
	setting_free_all(learn_command.settings, &request);
	return status;
}
