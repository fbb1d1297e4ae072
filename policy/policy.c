#include "policy/policy.h"

#include <errno.h>
#include <string.h>

#include "base/scoped.h"
#include "policy/agent.h"
#include "policy/net/mute.h"
#include "policy/toolchains.h"

#define FIELD(name) offsetof(struct policy, name)

const struct setting policy_settings[] = {
	{"agent", 0, SETTING_NAME, FIELD(agent), "NAME",
	 "the preset for claude, codex, gemini or opencode"},
	{"target", 'C', SETTING_TEXT, FIELD(target), "DIR",
	 "the project (default: the current directory)"},
	{"no-target", 0, SETTING_FLAG, FIELD(no_target), NULL, "start in an empty directory"},
	{"workdir", 'w', SETTING_TEXT, FIELD(working_directory), "DIR",
	 "start there, inside the sandbox"},
	{"read-only", 0, SETTING_FLAG, FIELD(read_only), NULL, "make writes to the target fail"},
	{"name", 0, SETTING_NAME, FIELD(name), "NAME",
	 "keep the sandbox under NAME, or continue it"},
	{"from", 0, SETTING_NAME, FIELD(from), "NAME",
	 "start with that sandbox's files, and leave it as it is"},
	{"forget", 0, SETTING_FLAG, FIELD(forget), NULL,
	 "drop the rules and image that it remembers"},
	{"home", 0, SETTING_NAME, FIELD(home), "NAME", "a private home that outlives sandboxes"},
	{"rm", 0, SETTING_FLAG, FIELD(remove), NULL, "throw the changes away at exit"},
	{"detach", 'd', SETTING_FLAG, FIELD(detach), NULL,
	 "print the name and stay running, for exec"},
	{"export", 0, SETTING_LIST, FIELD(exports), "GLOB:DIR",
	 "copy files out at exit; repeatable"},
	{"allow-read", 0, SETTING_LIST, FIELD(allow_read), "PATH",
	 "show another host path, or a withheld file"},
	{"deny-read", 0, SETTING_LIST, FIELD(deny_read), "GLOB",
	 "list these files, but withhold their content"},
	{"dotenv", 0, SETTING_TEXT, FIELD(dotenv), "MODE|FILE",
	 "in place of .env: deny, empty, masked or FILE"},
	{"with", 0, SETTING_LIST, FIELD(toolchains), "PROGRAM",
	 "show it, or rust, node, python, java, go, git or auto"},
	{"image", 0, SETTING_TEXT, FIELD(image), "REF",
	 "an OCI image, root directory or tar as the system"},
	{"image-key", 0, SETTING_TEXT, FIELD(image_key), "FILE",
	 "require its signature by this public key"},
	{"image-signature", 0, SETTING_TEXT, FIELD(image_signature), "FILE",
	 "that signature, if it is not REF.sig"},
	{"root", 0, SETTING_FLAG, FIELD(root), NULL, "be root inside, with no right on the host"},
	{"allow-exec", 0, SETTING_LIST, FIELD(allow_exec), "PROGRAM",
	 "start only these: a path, a name or sha256:HEX"},
	{"deny-exec", 0, SETTING_LIST, FIELD(deny_exec), "PROGRAM",
	 "never start a program with this content"},
	{"syscalls", 0, SETTING_TEXT, FIELD(syscalls), "strict|FILE",
	 "let only these calls reach the kernel"},
	{"allow-net", 0, SETTING_LIST, FIELD(network.allow), "RULE",
	 "allow TCP to HOST[:PORT], *.DOMAIN, CIDR or @npm..."},
	{"deny-net", 0, SETTING_LIST, FIELD(network.deny), "RULE", "refuse it, whatever allows it"},
	{"add-host", 0, SETTING_LIST, FIELD(network.hosts), "NAME:ADDR",
	 "resolve NAME to ADDR, even a private one"},
	{"allow-socket", 0, SETTING_LIST, FIELD(network.sockets), "PATH",
	 "relay a Unix socket of the host"},
	{"publish", 0, SETTING_LIST, FIELD(network.publish), "HOSTPORT:PORT",
	 "reach a guest's server; HOSTPORT 0 takes a free one"},
	{"allow-http", 0, SETTING_LIST, FIELD(network.http), "'VERB HOST/GLOB'",
	 "allow these requests to HOST, and no others"},
	{"secret", 0, SETTING_LIST, FIELD(network.secrets), "NAME@HOST",
	 "give $NAME to HOST, and a placeholder to guests"},
	{"secret-from", 0, SETTING_LIST, FIELD(network.secret_commands), "NAME=COMMAND",
	 "get that value from a host command"},
	{"optional-secret", 0, SETTING_LIST, FIELD(optional_secrets), "NAME@HOST",
	 "as --secret, if $NAME is set"},
	{"secret-alias", 0, SETTING_LIST, FIELD(secret_aliases), "NAME=OTHER",
	 "take such a secret from $OTHER if $NAME is unset"},
	{"login-file", 0, SETTING_LIST, FIELD(login_files), "PATH",
	 "with this in the home, no such secret is missed"},
	{"mute", 0, SETTING_LIST, FIELD(network.muted), "[PROGRAM@]HOST[/PATH]",
	 "say nothing when this is refused"},
	{"ca-file", 0, SETTING_LIST, FIELD(network.ca_files), "FILE",
	 "further trust for the broker's connections"},
	{"ask", 0, SETTING_FLAG, FIELD(network.ask), NULL,
	 "ask on the terminal before refusing a host"},
	{"allow-clipboard", 0, SETTING_FLAG, FIELD(allow_clipboard), NULL,
	 "let it write to your terminal's clipboard"},
	{"env", 'e', SETTING_VARIABLES, FIELD(variables), "NAME[=VALUE]", "pass or set a variable"},
	{"add-file", 0, SETTING_VARIABLES, FIELD(added_files), "PATH=TEXT",
	 "show a file in /etc, or start the home with one"},
	{"command", 0, SETTING_LIST, FIELD(command), "WORD",
	 "the next word of the default command"},
	{"install-hint", 0, SETTING_TEXT, FIELD(install_hint), "TEXT",
	 "how to install that command, if it is missing"},
	{"timeout", 0, SETTING_DURATION, FIELD(timeout), "DURATION",
	 "end the run after 90, 1.5s, 10m, 1h30m..."},
	{"linger", 0, SETTING_DURATION, FIELD(linger), "DURATION",
	 "wait this long for leftover work (default: 10s)"},
	{"cpu-time", 0, SETTING_DURATION, FIELD(limits.cpu_time), "DURATION",
	 "end it after this much CPU time in all"},
	{"cpus", 0, SETTING_COUNT, FIELD(limits.cpus), "COUNT", "run on this many cores"},
	{"memory", 0, SETTING_SIZE, FIELD(limits.memory), "SIZE",
	 "end it past this much resident memory"},
	{"on-memory", 0, SETTING_TEXT, FIELD(on_memory), "sandbox|process",
	 "what --memory kills: all, or the largest"},
	{"pids", 0, SETTING_COUNT, FIELD(limits.pids), "COUNT",
	 "processes and threads (default: 16384)"},
	{"disk", 0, SETTING_SIZE, FIELD(limits.disk), "SIZE",
	 "bytes in the scratch layer (default: 64G)"},
	{"inodes", 0, SETTING_COUNT, FIELD(limits.inodes), "COUNT",
	 "files in the scratch layer (default: 2000000)"},
	{"max-output", 0, SETTING_SIZE, FIELD(limits.output), "SIZE",
	 "end it past this much output"},
	{"policy", 0, SETTING_LIST, FIELD(files), "FILE", "read options from a YAML file"},
	{"ci", 0, SETTING_FLAG, FIELD(ci), NULL, "the hardened preset for CI runners"},
	{"user", 0, SETTING_TEXT, FIELD(user), "USER", "started by root: do everything as USER"},
	{"no-cache", 0, SETTING_FLAG, FIELD(no_cache), NULL,
	 "turn off the look-up cache and every other speed-up"},
	{"quiet", 'q', SETTING_FLAG, FIELD(quiet), NULL, "print no summary and no hints"},
	{"log", 0, SETTING_TEXT, FIELD(log), "FILE", "append cordon's own lines to FILE"},
	{"report", 0, SETTING_TEXT, FIELD(report), "FILE", "write how the run ended, as JSON"},
	{"audit", 0, SETTING_TEXT, FIELD(audit), "FILE",
	 "append what happened, as chained JSON Lines"},
	{"decoys", 0, SETTING_FLAG, FIELD(decoys), NULL,
	 "put made-up credentials where thieves look"},
	{"keep-programs", 0, SETTING_TEXT, FIELD(keep_programs), "DIR",
	 "copy there each program that it makes and runs"},
	{"core-dir", 0, SETTING_TEXT, FIELD(core_directory), "DIR",
	 "write there a core file of each guest that crashes"},
	{"stacks", 0, SETTING_FLAG, FIELD(stacks), NULL,
	 "add the guest's stack to denials and traced calls"},
	{0},
};

const struct option_heading policy_headings[] = {
	{"agent", "The project and the sandbox"},
	{"allow-read", "What the command sees"},
	{"allow-exec", "Programs and system calls"},
	{"allow-net", "The network, and tokens that stay outside"},
	{"allow-clipboard", "The command and its environment"},
	{"timeout", "Limits"},
	{"policy", "How cordon runs"},
	{"quiet", "Messages and evidence"},
	{0},
};

/* Each of these would silently protect nothing. */
static const char *pattern_fault(const char *pattern)
{
	const char *brace = strchr(pattern, '{');

	if (brace && strchr(brace, ',') && strchr(brace, '}'))
		return "has braces, which are not expanded; give each alternative by itself";
	if (pattern[0] == '!')
		return "cannot make an exception; narrow the other patterns";
	if (pattern[0] == '~' && pattern[1] != '/' && strchr(pattern, '/'))
		return "names another user's home; write its whole path";
	return NULL;
}

static int check_patterns(const struct text_list *patterns, struct problem *problem)
{
	for (size_t i = 0; i < patterns->count; i++)
		if (pattern_fault(patterns->items[i]))
			return problem_set(problem, -EINVAL, "--deny-read '%.300s' %s",
					   patterns->items[i], pattern_fault(patterns->items[i]));
	return 0;
}

int policy_check(const struct policy *policy, struct problem *problem)
{
	if (policy->no_target && policy->target)
		return problem_set(problem, -EINVAL,
				   "--target and --no-target contradict each other; drop one");
	if (policy->from && policy->name && text_equal(policy->from, policy->name))
		return problem_set(
			problem, -EINVAL,
			"--from and --name are both '%s'; drop --from to continue that sandbox",
			policy->name);
	if (policy->on_memory && !text_equal(policy->on_memory, "sandbox") &&
	    !text_equal(policy->on_memory, "process"))
		return problem_set(problem, -EINVAL,
				   "--on-memory '%s' is unknown; write sandbox or process",
				   policy->on_memory);
	if (policy->image_key && !policy->image)
		return problem_set(problem, -EINVAL,
				   "--image-key has nothing to check; add --image");
	if (policy->image_signature && !policy->image_key)
		return problem_set(problem, -EINVAL,
				   "--image-signature would go unchecked; add --image-key");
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
	int err = toolchains_check(&policy->toolchains, problem);

	if (err == 0)
		err = check_patterns(&policy->deny_read, problem);
	if (err == 0)
		err = mute_check(&policy->network.muted, problem);
	if (err == 0)
		err = agent_check(policy, problem);
	return err < 0 ? err : net_rules_parse(&rules, &policy->network, problem);
}

void policy_blame(const struct policy *policy, struct problem *problem)
{
	for (size_t i = 0; i < policy->origins.count; i += 2) {
		scoped_free char *quoted = text_format("'%s'", policy->origins.items[i]);

		if (strstr(problem->text, quoted)) {
			scoped_free char *fault = text_copy(problem->text);

			problem->text[0] = '\0';
			problem_set(problem, 0, "%s: %s", policy->origins.items[i + 1], fault);
			return;
		}
	}
}

void policy_free(struct policy *policy)
{
	text_list_free(&policy->origins);
	setting_free_all(policy_settings, policy);
}
