#include "launcher/network/placeholders.h"

#include <string.h>
#include <sys/random.h>

#include "base/scoped.h"
#include "policy/environment.h"
#include "policy/net/secrets.h"

enum {
	RANDOM_LETTERS = 30 /* with "cordon", the 36 that GitHub's and npm's tokens have */
};

/* Clients tell kinds of token apart by these, which are public. The longer ones come first. */
static const char *const prefixes[] = {
	"sk-ant-api03-", "sk-ant-oat01-", "sk-ant-", "sk-proj-", "sk-",	   "github_pat_",
	"ghp_",		 "gho_",	  "ghs_",    "ghu_",	 "glpat-", "npm_",
	"pypi-",	 "hf_",		  "xoxb-",   "xoxp-",
};

static const char *prefix_of(const char *value)
{
	for (size_t i = 0; i < ARRAY_LENGTH(prefixes); i++)
		if (text_starts(value, prefixes[i]))
			return prefixes[i];
	return "";
}

static char *make_placeholder(const char *value)
{
	static const char alphabet[] = "abcdefghijklmnopqrstuvwxyz234567";
	unsigned char letters[RANDOM_LETTERS + 1] = "";

	if (getrandom(letters, RANDOM_LETTERS, 0) != RANDOM_LETTERS)
		return NULL;
	for (size_t i = 0; i < RANDOM_LETTERS; i++)
		letters[i] = (unsigned char)alphabet[letters[i] % (sizeof(alphabet) - 1)];
	return text_format("%scordon%s", prefix_of(value), letters);
}

static int add_secret(const struct secret_rule *secret, struct egress_plan *plan,
		      struct text_list *environment, struct problem *problem)
{
	const char *value = secret->command ? "" : getenv(secret->name);

	if (!value)
		return problem_set(
			problem, -ENOENT,
			"--secret needs $%s, which is not set; export it, or name a command "
			"with --secret-from",
			secret->name);
	if (!secret->command && !secret_is_usable(value))
		return problem_set(problem, -EINVAL,
				   "$%s cannot be sent as a secret; set it to " SECRET_SHAPE,
				   secret->name);

	char *placeholder = make_placeholder(value);

	if (!placeholder)
		return problem_set(problem, last_error(), "cannot get random bytes: %m");
	environment_set(environment, secret->name, placeholder);
	text_list_add(&plan->placeholders, placeholder);
	text_list_add(&plan->values, text_copy(value));
	return 0;
}

int placeholders_make(const struct net_rules *rules, struct egress_plan *plan,
		      struct text_list *environment, struct problem *problem)
{
	int err = 0;

	for (size_t i = 0; i < rules->secret_count && err == 0; i++)
		err = add_secret(&rules->secrets[i], plan, environment, problem);
	return err;
}

void placeholders_free(struct egress_plan *plan)
{
	for (size_t i = 0; i < plan->values.count; i++)
		explicit_bzero(plan->values.items[i], strlen(plan->values.items[i]));
	text_list_free(&plan->values);
	text_list_free(&plan->placeholders);
}
