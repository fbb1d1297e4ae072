#include "policy/ci_preset.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/path.h"
#include "base/scoped.h"
#include "cli/ci_job.h"

#define MEBIBYTE (UINT64_C(1) << 20)

enum {
	TIMEOUT_MS = 60 * 60 * 1000,
	PIDS = 4096,
};

static const char *const tokens[] = {
	"GITHUB_TOKEN",	      "ACTIONS_*_TOKEN",    "CI_JOB_TOKEN",
	"CI_JOB_JWT*",	      "CI_BUILD_TOKEN",	    "CI_*_PASSWORD",
	"CI_REPOSITORY_URL",  "SYSTEM_ACCESSTOKEN", "BUILDKITE_AGENT_ACCESS_TOKEN",
	"CIRCLE_OIDC_TOKEN*",
};

static const char *const harmless[] = {
	"GITHUB_SHA",	 "GITHUB_REF",	      "GITHUB_REF_NAME", "GITHUB_REPOSITORY",
	"GITHUB_RUN_ID", "GITHUB_RUN_NUMBER", "CI_COMMIT_SHA",	 "CI_COMMIT_REF_NAME",
	"CI_COMMIT_TAG", "CI_PROJECT_PATH",   "CI_PIPELINE_ID",	 "CI_JOB_ID",
};

static const char *const command_files[] = {"GITHUB_ENV", "GITHUB_OUTPUT", "GITHUB_PATH",
					    "GITHUB_STATE", "GITHUB_STEP_SUMMARY"};

/* A runner may be installed in a system directory such as /opt. */
static const char *const runner_files[] = {"/**/.credentials", "/**/.credentials_*",
					   "/**/.credential_store*", "/**/.git-credentials",
					   "/etc/gitlab-runner"};

int ci_refuse_tokens(const struct text_list *variables, struct problem *problem)
{
	for (size_t i = 0; i < variables->count; i++) {
		scoped_free char *name =
			must_have(strndup(variables->items[i], strcspn(variables->items[i], "=")));

		for (size_t j = 0; j < ARRAY_LENGTH(tokens); j++)
			if (fnmatch(tokens[j], name, 0) == 0)
				return problem_set(problem, -EPERM,
						   "--ci keeps the runner's %s out of the sandbox; "
						   "let the command use it with --secret %s@HOST",
						   name, name);
	}
	return 0;
}

/* The operator's come last, and so win. */
static void pass_variables(struct policy *policy)
{
	struct text_list variables = {0};

	text_list_add(&variables, text_copy("CI=true"));
	for (size_t i = 0; i < ARRAY_LENGTH(harmless); i++)
		if (getenv(harmless[i]))
			text_list_add(&variables, text_copy(harmless[i]));
	for (size_t i = 0; i < policy->variables.count; i++)
		text_list_add_once(&variables, policy->variables.items[i]);
	text_list_free(&policy->variables);
	policy->variables = variables;
}

/* The directory that the variable names, with `suffix`, unless the project lies in it. */
static void withhold(struct policy *policy, const char *variable, const char *suffix,
		     const char *target)
{
	const char *value = getenv(variable);
	scoped_free char *path = text_format("%s%s", value ? value : "", suffix);
	scoped_resolution resolution = {0};

	if (value && value[0] == '/' && path_resolve(path, &resolution) == 0 &&
	    !path_within(target, resolution.end))
		text_list_add_once(&policy->deny_read, resolution.end);
}

static void withhold_runner_files(struct policy *policy, const char *target)
{
	for (size_t i = 0; i < ARRAY_LENGTH(runner_files); i++)
		text_list_add_once(&policy->deny_read, runner_files[i]);
	for (size_t i = 0; i < ARRAY_LENGTH(command_files); i++)
		withhold(policy, command_files[i], "", target);
	withhold(policy, "RUNNER_TEMP", "", target);
	withhold(policy, "CI_PROJECT_DIR", ".tmp", target);
}

/* A container sees its own cgroup as the root, and the whole machine in sysconf(). */
static uint64_t usable_memory(void)
{
	static const char *const files[] = {"/sys/fs/cgroup/memory.max",
					    "/sys/fs/cgroup/memory/memory.limit_in_bytes"};
	uint64_t least = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);

	for (size_t i = 0; i < ARRAY_LENGTH(files); i++) {
		scoped_fd file = HOST_FD_NONE;
		char text[32] = "";

		if (host_fd_open(files[i], O_RDONLY, &file) < 0 ||
		    read(file.raw, text, sizeof(text) - 1) <= 0)
			continue;

		const uint64_t limit = strtoull(text, NULL, 10); /* 0 for "max" */

		least = limit > 0 ? MIN(least, limit) : least;
	}
	return least;
}

static void set_limits(struct policy *policy)
{
	struct limits *limits = &policy->limits;

	policy->timeout = policy->timeout ? policy->timeout : TIMEOUT_MS;
	/* The rest is for the runner, which must live to report. */
	limits->memory = limits->memory ? limits->memory
					: MAX(usable_memory() / 4 * 3 / MEBIBYTE, 1) * MEBIBYTE;
	limits->pids = limits->pids ? limits->pids : PIDS;
	limits->disk = limits->disk ? limits->disk : 10240 * MEBIBYTE;
}

int ci_complete(struct policy *policy, struct problem *problem)
{
	scoped_resolution target = {0};

	if (!policy->ci)
		return 0;
	path_resolve(policy->target ? policy->target : ".", &target);
	set_limits(policy);
	pass_variables(policy);
	withhold_runner_files(policy, target.end);
	if (!policy->name && !policy->remove)
		policy->name = ci_job_name(policy->no_target ? "" : target.end);
	if (policy->network.ask)
		return problem_set(
			problem, -EINVAL,
			"--ci never prompts; drop --ask, and allow hosts with --allow-net");
	return ci_refuse_tokens(&policy->variables, problem);
}
