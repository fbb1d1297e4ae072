/*
 * cordon-policy turns the preset of --agent and the files of --policy into a list of values, each
 * with its place. They are applied first, and then the options once more, so that those add to them
 * and have the last word.
 */
#include "policy/command_line.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/scoped.h"
#include "cli/helper.h"
#include "cli/masking/masking.h"
#include "policy/agent.h"
#include "policy/ci_preset.h"
#include "policy/policy.h"
#include "policy/values.h"
#include "protocol/helper.h"
#include "protocol/policy_values.h"

struct sources {
	char **argv;
	const struct setting *table;
	void *model;
	struct policy *asked;	  /* or NULL */
	struct wire_writer reply; /* as in protocol/policy_values.h */
	size_t count;		  /* of those values */
	bool names_target;	  /* the options have -C or --no-target */
};

static void mask_values(const struct policy *policy)
{
	masking_add_variables(policy->variables.items);
	masking_add_secrets(policy->network.secrets.items);
}

static int apply_value(const struct sources *sources, const char *key, const char *value,
		       struct problem *problem)
{
	const struct setting *setting = setting_find(policy_settings, key);

	if (!setting)
		return problem_set(problem, -EINVAL,
				   "cordon-policy is of another version; install cordon again");
	if (sources->names_target && (text_equal(key, "target") || text_equal(key, "no-target")))
		return 0;
	if (setting->kind != SETTING_FLAG)
		return setting_apply(setting, sources->model, value, problem);
	*(bool *)((char *)sources->model + setting->offset) = text_equal(value, "true");
	return 0;
}

static int complete(const struct sources *sources, struct problem *problem)
{
	struct policy *policy = sources->model;

	if (sources->asked)
		setting_copy_all(policy_settings, policy, sources->asked);
	agent_adopt_secrets(policy);
	masking_add_secrets(policy->network.secrets.items);

	const int err = ci_complete(policy, problem);

	return err < 0 ? err : policy_check(policy, problem);
}

/* Makes the model anew from the first `count` values and the options, and checks it. */
static int merge(const struct sources *sources, size_t count, const char **last_place,
		 struct problem *problem)
{
	struct wire_reader in = {sources->reply.data, sources->reply.size, false};
	struct arguments arguments;

	setting_free_all(sources->table, sources->model);
	setting_free_all(policy_settings, sources->model);
	*(struct policy *)sources->model = (struct policy){0};
	*last_place = NULL;
	for (size_t i = 0; i < count; i++) {
		const struct policy_value value = policy_value_get(&in);

		*last_place = value.place;
		apply_value(sources, value.key, value.text, problem);
	}
	options_parse(sources->argv, sources->table, sources->model, &arguments, problem);
	/*
	 * Before --ci adds the job's variables: who names a branch must not choose what is masked.
	 */
	mask_values(sources->model);
	return problem->text[0] ? -EINVAL : complete(sources, problem);
}

/* The place of the value with which this very fault first shows; NULL if the options have it. */
static const char *find_culprit(const struct sources *sources, const struct problem *fault)
{
	const char *culprit = NULL;

	for (size_t low = 0, end = sources->count + 1; low < end;) {
		const size_t middle = (low + end) / 2;
		struct problem problem = {0};
		const char *place;

		merge(sources, middle, &place, &problem);
		if (text_equal(problem.text, fault->text)) {
			culprit = place;
			end = middle;
		} else {
			low = middle + 1;
		}
	}
	return culprit;
}

static int fetch_values(struct sources *sources, const struct policy *policy,
			struct problem *problem)
{
	const struct text_list *files = &policy->files;
	scoped_list words = {0};

	text_list_add(&words, text_copy("policy"));
	text_list_add(&words, text_copy(POLICY_VALUES_OF));
	text_list_add(&words, text_copy(policy->agent ? policy->agent : ""));
	for (size_t i = 0; i < files->count; i++)
		text_list_add(&words, text_copy(files->items[i]));

	int err = helper_ask(words.items, &sources->reply, problem);

	for (struct wire_reader in = {sources->reply.data, sources->reply.size, false};
	     in.left > 0 && !in.failed; sources->count++)
		policy_value_get(&in);
	return err;
}

static void note_origins(const struct sources *sources, struct text_list *origins)
{
	struct wire_reader in = {sources->reply.data, sources->reply.size, false};

	for (size_t i = 0; i < sources->count; i++) {
		const struct policy_value value = policy_value_get(&in);

		if (value.text[0] == '/' || text_equal(value.key, "with")) {
			text_list_add(origins, text_copy(value.text));
			text_list_add(origins, text_copy(value.place));
		}
	}
}

static int add_files(struct sources *sources, struct problem *problem)
{
	struct policy *policy = sources->model;
	struct problem fault = {0};
	const char *place;

	sources->names_target = policy->target || policy->no_target;

	int err = fetch_values(sources, policy, problem);

	if (err < 0)
		return err;
	if (merge(sources, sources->count, &place, &fault) == 0) {
		note_origins(sources, &policy->origins);
		return 0;
	}

	const char *culprit = find_culprit(sources, &fault);

	/* The files may name the report that is to record this failure. */
	merge(sources, sources->count, &place, &fault);
	return problem_set(problem, -EINVAL, "%s%s%s", culprit ? culprit : "", culprit ? ": " : "",
			   fault.text);
}

static void point_to_dashes(struct problem *problem)
{
	scoped_free char *fault = text_copy(problem->text);

	problem->text[0] = '\0';
	problem_set(problem, 0, "%s (the agent's own options go after '--')", fault);
}

int policy_read_asked(char **argv, const struct setting *table, void *model, struct policy *asked,
		      struct arguments *out, struct problem *problem)
{
	struct sources sources = {.argv = argv, .table = table, .model = model, .asked = asked};
	struct policy *policy = model;
	const char *learns = getenv(POLICY_LEARNS_VARIABLE);
	int err = options_parse(argv, table, model, out, problem);

	mask_values(policy);
	if (policy->agent && text_starts(problem->text, "unknown option"))
		point_to_dashes(problem);
	if (err < 0 || out->help)
		return err;
	err = policy->agent || policy->files.count > 0 ? add_files(&sources, problem)
						       : complete(&sources, problem);
	wire_writer_free(&sources.reply);
	/* The cache would answer for missing paths, and nobody would hear of them. */
	policy->learns_calls = learns && text_equal(learns, POLICY_LEARNS_CALLS);
	if (policy->learns_calls || (learns && text_equal(learns, "1")))
		policy->network.learns = policy->hears_every_call = true;
	return err;
}

int policy_read(char **argv, const struct setting *table, void *model, struct arguments *out,
		struct problem *problem)
{
	return policy_read_asked(argv, table, model, NULL, out, problem);
}
