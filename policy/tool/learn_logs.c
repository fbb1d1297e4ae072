#include "policy/tool/learn_logs.h"

#include <errno.h>

#include "policy/tool/audit_source.h"
#include "policy/tool/logged_network.h"
#include "policy/tool/logged_options.h"

struct learner {
	struct draft draft;
	struct logged_network network;
	struct logged_options options;
	json_t *start; /* of the current run, until that has started a program */
};

/* A run that failed to start has done nothing, so its options do not count. */
static void take(void *self, const char *event, json_t *fields)
{
	struct learner *learner = self;

	if (text_equal(event, "start")) {
		json_decref(learner->start);
		learner->start = json_incref(fields);
		logged_network_begin_run(&learner->network, json_object_get(fields, "policy"));
	} else if (text_equal(event, "exec") && learner->start) {
		logged_options_add_run(&learner->options, learner->start);
		json_decref(learner->start);
		learner->start = NULL;
	} else {
		logged_network_take(&learner->network, event, fields);
	}
}

static void drop_public(struct text_list *rules)
{
	struct text_list kept = {0};

	for (size_t i = 0; i < rules->count; i++)
		if (!text_equal(rules->items[i], NET_PUBLIC))
			text_list_add(&kept, text_copy(rules->items[i]));
	text_list_free(rules);
	*rules = kept;
}

int learn_logs(const struct text_list *logs, struct policy *given, const char *file,
	       struct additions *out, struct problem *problem)
{
	scoped_net_rules rules = {0};
	struct learner learner = {.network = {&rules, &learner.draft},
				  .options = {file, &learner.draft}};

	drop_public(&given->network.allow);

	struct net_settings settings = given->network;

	/* A secret's host may be among those that are yet to be learnt. */
	settings.learns = true;

	int err = net_rules_parse(&rules, &settings, problem);

	for (size_t i = 0; i < logs->count && err == 0; i++)
		err = audit_source_read(logs->items[i], take, &learner, problem);
	logged_network_finish(&learner.network);
	if (err == 0 && learner.draft.is_overfull)
		err = problem_set(
			problem, -E2BIG,
			"the runs did more different things than a policy can list; give learn a "
			"wider rule for some, such as --allow-net '*.example.com'");
	if (err == 0) {
		draft_list(&learner.draft, given, out);
		logged_options_list(&learner.options, given, out);
	}
	logged_options_free(&learner.options);
	draft_free(&learner.draft);
	json_decref(learner.start);
	return err;
}
