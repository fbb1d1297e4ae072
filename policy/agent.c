#include "policy/agent.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/scoped.h"
#include "base/variables.h"

static char *text_before(const char *text, const char *ends)
{
	return must_have(strndup(text, strcspn(text, ends)));
}

static bool is_plain_below(const char *path, const char *start)
{
	scoped_free char *ended = text_format("%s/", path);

	return text_starts(path, start) && !strstr(ended, "//") && !strstr(ended, "/./") &&
	       !strstr(ended, "/../");
}

static int check_files(const struct policy *policy, struct problem *problem)
{
	for (size_t i = 0; i < policy->login_files.count; i++)
		if (!is_plain_below(policy->login_files.items[i], "~/"))
			return problem_set(problem, -EINVAL,
					   "--login-file '%.300s' is not a file in the sandbox's "
					   "home; write '~/.agent/auth.json', in quotes",
					   policy->login_files.items[i]);
	for (size_t i = 0; i < policy->added_files.count; i++) {
		const char *file = policy->added_files.items[i];
		scoped_free char *path = text_before(file, "=");

		if (!strchr(file, '=') || !is_plain_below(path, path[0] == '~' ? "~/" : "/etc/"))
			return problem_set(
				problem, -EINVAL,
				"--add-file '%.300s' needs a path below /etc or ~/, and a text; "
				"write --add-file /etc/app.conf=TEXT",
				path);
		if (path[0] == '~' && !policy->home)
			return problem_set(
				problem, -EINVAL,
				"--add-file '%.300s' has no home to go to; add --home NAME", path);
	}
	return 0;
}

/* A fault in one of them must not wait for the day on which its variable is set. */
static int check_secrets(const struct policy *policy, struct problem *problem)
{
	struct net_settings settings = policy->network;
	scoped_net_rules rules = {0};
	struct problem fault = {0};

	settings.secrets = policy->optional_secrets;
	settings.secret_commands = (struct text_list){0};
	if (settings.secrets.count == 0 || net_rules_parse(&rules, &settings, &fault) == 0)
		return 0;
	if (!text_starts(fault.text, "--secret "))
		return problem_set(problem, -EINVAL, "%s", fault.text);
	return problem_set(problem, -EINVAL, "--optional-%s", fault.text + strlen("--"));
}

static bool is_optional_secret(const struct policy *policy, const char *name)
{
	scoped_free char *start = text_format("%s@", name);

	for (size_t i = 0; i < policy->optional_secrets.count; i++)
		if (text_starts(policy->optional_secrets.items[i], start))
			return true;
	return false;
}

static int check_aliases(const struct policy *policy, struct problem *problem)
{
	for (size_t i = 0; i < policy->secret_aliases.count; i++) {
		const char *alias = policy->secret_aliases.items[i];
		scoped_free char *name = text_before(alias, "=");

		if (strlen(alias) < strlen(name) + 2 || !is_optional_secret(policy, name))
			return problem_set(problem, -EINVAL,
					   "--secret-alias '%.300s' is not NAME=OTHER for an "
					   "--optional-secret NAME@HOST; write both",
					   alias);
	}
	return 0;
}

int agent_check(const struct policy *policy, struct problem *problem)
{
	int err = check_files(policy, problem);

	if (err == 0)
		err = check_aliases(policy, problem);
	return err < 0 ? err : check_secrets(policy, problem);
}

static bool has_value(const struct policy *policy, const char *secret)
{
	scoped_free char *name = text_before(secret, "@");
	const char *value = getenv(name);

	return (value && *value) || environment_get(policy->network.secret_commands.items, name);
}

/* The broker and the masks both take a secret's value from this process's environment. */
static void follow_alias(const struct policy *policy, const char *alias)
{
	scoped_free char *name = text_before(alias, "=");
	const char *value = strchr(alias, '=') ? getenv(strchr(alias, '=') + 1) : NULL;

	if (value && is_optional_secret(policy, name) && !has_value(policy, name))
		setenv(name, value, true);
}

void agent_adopt_secrets(struct policy *policy)
{
	for (size_t i = 0; i < policy->secret_aliases.count; i++)
		follow_alias(policy, policy->secret_aliases.items[i]);
	for (size_t i = 0; i < policy->optional_secrets.count; i++) {
		const char *secret = policy->optional_secrets.items[i];

		if (has_value(policy, secret) && !text_list_has(&policy->network.secrets, secret))
			text_list_add(&policy->network.secrets, text_copy(secret));
	}
}

/* "A", "A or B", "A, B or C". */
static char *list_alternatives(const struct text_list *names)
{
	char *text = text_copy(names->items[0]);

	for (size_t i = 1; i < names->count; i++)
		text_replace(&text,
			     text_format("%s%s%s", text, i + 1 < names->count ? ", " : " or ",
					 names->items[i]));
	return text;
}

char *agent_hint_no_key(const struct policy *policy)
{
	scoped_list names = {0};

	for (size_t i = 0; i < policy->optional_secrets.count; i++) {
		scoped_free char *name = text_before(policy->optional_secrets.items[i], "@");

		if (has_value(policy, name))
			return NULL;
		if (!text_list_has(&names, name))
			text_list_add(&names, move_pointer(&name));
	}
	if (names.count == 0)
		return NULL;

	scoped_free char *choice = list_alternatives(&names);

	return text_format("no key is set; export %s, which then stays outside the sandbox%s",
			   choice,
			   policy->login_files.count > 0
				   ? ", or log in inside, where every command can read the login"
				   : "");
}

static bool is_on_path(const char *name)
{
	scoped_free char *entries = text_copy_optional(getenv("PATH"));

	for (char *rest = entries; rest;) {
		scoped_free char *path = text_format("%s/%s", strsep(&rest, ":"), name);
		struct stat status;

		if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0)
			return true;
	}
	return false;
}

/* Options, subcommands and prompts do not, and a prompt may well have a path in it. */
static bool names_program(const char *word)
{
	if (word[0] == '-' || strpbrk(word, " \t\n"))
		return false;
	return strchr(word, '/') || is_on_path(word);
}

void agent_choose_command(const struct policy *policy, char *const *operands, struct text_list *out)
{
	const struct text_list *usual = &policy->command;
	const bool is_named = *operands && usual->count > 0 && text_equal(*operands, *usual->items);
	/* A detached sandbox has no terminal for it, and is there for `exec`. */
	const bool is_wanted = *operands ? is_named || !names_program(*operands) : !policy->detach;

	for (size_t i = 0; is_wanted && i < usual->count; i++)
		text_list_add(out, text_copy(usual->items[i]));
	for (operands += is_named; *operands; operands++)
		text_list_add(out, text_copy(*operands));
}
