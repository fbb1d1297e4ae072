#include "policy/policy.h"

#include <errno.h>
#include <string.h>

#define FIELD(name) offsetof(struct policy, name)

const struct setting policy_settings[] = {
	{"target", 'C', SETTING_TEXT, FIELD(target), "DIR",
	 "the project (default: the current directory)"},
	{"no-target", 0, SETTING_FLAG, FIELD(no_target), NULL, "start in an empty directory"},
	{"read-only", 0, SETTING_FLAG, FIELD(read_only), NULL, "make writes to the target fail"},
	{"name", 0, SETTING_NAME, FIELD(name), "NAME",
	 "keep the sandbox under NAME, or continue it"},
	{"home", 0, SETTING_NAME, FIELD(home), "NAME", "a private home that outlives sandboxes"},
	{"rm", 0, SETTING_FLAG, FIELD(remove), NULL, "throw the changes away at exit"},
	{"export", 0, SETTING_LIST, FIELD(exports), "GLOB:DIR",
	 "copy files out at exit; repeatable"},
	{"allow-read", 0, SETTING_LIST, FIELD(allow_read), "PATH",
	 "show another host path, or unseal a .env file"},
	{"allow-net", 0, SETTING_LIST, FIELD(network.allow), "RULE",
	 "allow TCP to HOST[:PORT], *.DOMAIN, CIDR or @npm..."},
	{"deny-net", 0, SETTING_LIST, FIELD(network.deny), "RULE", "refuse it, whatever allows it"},
	{"add-host", 0, SETTING_LIST, FIELD(network.hosts), "NAME:ADDR",
	 "resolve NAME to ADDR, even a private one"},
	{"allow-socket", 0, SETTING_LIST, FIELD(network.sockets), "PATH",
	 "relay a Unix socket of the host"},
	{"publish", 0, SETTING_LIST, FIELD(network.publish), "HOSTPORT:PORT",
	 "reach a guest's server from the host's loopback"},
	{"env", 'e', SETTING_VARIABLES, FIELD(variables), "NAME[=VALUE]", "pass or set a variable"},
	{"timeout", 0, SETTING_DURATION, FIELD(timeout), "DURATION",
	 "end the run after 90, 1.5s, 10m, 1h30m..."},
	{"user", 0, SETTING_TEXT, FIELD(user), "USER", "started by root: do everything as USER"},
	{"no-cache", 0, SETTING_FLAG, FIELD(no_cache), NULL,
	 "let the supervisor answer every look-up"},
	{"quiet", 'q', SETTING_FLAG, FIELD(quiet), NULL, "print no summary and no hints"},
	{"log", 0, SETTING_TEXT, FIELD(log), "FILE", "append cordon's own lines to FILE"},
	{"report", 0, SETTING_TEXT, FIELD(report), "FILE", "write how the run ended, as JSON"},
	{0},
};

int policy_check(const struct policy *policy, struct problem *problem)
{
	if (policy->no_target && policy->target)
		return problem_set(problem, -EINVAL,
				   "--target and --no-target contradict each other; drop one");
	for (size_t i = 0; i < policy->exports.count; i++) {
		const char *request = policy->exports.items[i];
		const char *colon = strrchr(request, ':');

		if (!colon || colon == request || !colon[1])
			return problem_set(problem, -EINVAL,
					   "--export '%s' needs a pattern and a directory; write "
					   "--export 'dist/*:out'",
					   request);
	}

	scoped_net_rules rules = {0};

	return net_rules_parse(&rules, &policy->network, problem);
}

void policy_free(struct policy *policy)
{
	setting_free_all(policy_settings, policy);
}
