#include "launcher/network/placeholders.h"

#include <string.h>
#include <sys/random.h>

#include "base/scoped.h"
#include "base/sha256.h"
#include "launcher/setup/setup.h"
#include "policy/environment.h"
#include "policy/net/secrets.h"
#include "state/placeholder_key.h"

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

/*
 * A program may save its key in its home or in the sandbox's files, so the placeholder has to last
 * as long as they do. Where nothing lasts, or the disk is full, a seed for this run alone will do.
 */
int placeholders_make_seed(const struct setup *setup, struct sha256 *seed, struct problem *problem)
{
	const struct sandbox *sandbox = &setup->sandbox;
	const char *home = sandbox->info.home;
	struct placeholder_key key;

	if ((sandbox->transient && !home) || placeholder_key_read(&setup->resolved.state, &key) < 0)
		return getrandom(seed, sizeof(*seed), 0) < 0
			       ? problem_set(problem, last_error(), "cannot get random bytes: %m")
			       : 0;

	scoped_free char *owner =
		home ? text_format("home %s", home) : text_format("sandbox %s", sandbox->name);

	*seed = sha256_of(&key, sizeof(key), owner, strlen(owner));
	return 0;
}

/* Of the value, only its public prefix goes in. */
static char *make_placeholder(const struct sha256 *seed, const char *name, const char *prefix)
{
	scoped_free char *subject = text_format("%s=%s", name, prefix);
	const struct sha256 digest = sha256_of(seed, sizeof(*seed), subject, strlen(subject));
	char letters[PLACEHOLDER_LETTERS + 1] = "";

	for (size_t i = 0; i < PLACEHOLDER_LETTERS; i++)
		letters[i] = PLACEHOLDER_ALPHABET[digest.bytes[i] % strlen(PLACEHOLDER_ALPHABET)];
	return text_format("%s" PLACEHOLDER_MARK "%s", prefix, letters);
}

static int add_secret(const struct secret_rule *secret, const struct sha256 *seed,
		      struct egress_plan *plan, struct text_list *environment,
		      struct problem *problem)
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

	char *placeholder = make_placeholder(seed, secret->name, prefix_of(value));

	environment_set(environment, secret->name, placeholder);
	text_list_add(&plan->placeholders, placeholder);
	text_list_add(&plan->values, text_copy(value));
	return 0;
}

int placeholders_make(const struct net_rules *rules, struct egress_plan *plan, struct setup *setup,
		      struct problem *problem)
{
	if (rules->secret_count == 0)
		return 0;

	struct sha256 seed;
	int err = sha256_load(problem);

	if (err == 0)
		err = placeholders_make_seed(setup, &seed, problem);
	for (size_t i = 0; i < rules->secret_count && err == 0; i++)
		err = add_secret(&rules->secrets[i], &seed, plan, &setup->resolved.environment,
				 problem);
	return err;
}

void placeholders_free(struct egress_plan *plan)
{
	for (size_t i = 0; i < plan->values.count; i++)
		explicit_bzero(plan->values.items[i], strlen(plan->values.items[i]));
	text_list_free(&plan->values);
	text_list_free(&plan->placeholders);
}
