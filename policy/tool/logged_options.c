#include "policy/tool/logged_options.h"

#include <limits.h>
#include <string.h>

#include "base/account.h"
#include "base/path.h"
#include "base/scoped.h"
#include "cli/say.h"
#include "policy/ci_preset.h"
#include "policy/sensitive.h"
#include "policy/tool/audit_source.h"
#include "policy/tool/shareable.h"
#include "policy/values.h"

enum treatment {
	LEFT_OUT, /* and named in a line; so is any option that the table lacks */
	IGNORED,  /* it belongs to one run, or logged_network.c sees to it */
	COMMON,	  /* kept if every run had it, since it could break one that had not */
	GRANTED,  /* kept if any run had it */
	PROGRAM,
	VARIABLE,
};

static const struct {
	enum treatment treatment;
	const char *keys[24];
} treatments[] = {
	{IGNORED, {"target",   "name",	  "forget",	  "rm",	    "detach",	 "policy",
		   "quiet",    "log",	  "report",	  "audit",  "stacks",	 "keep-programs",
		   "core-dir", "workdir", "no-cache",	  "ask",    "allow-net", "allow-http",
		   "add-host", "secret",  "allow-socket", "publish"}},
	{COMMON,
	 {"ci", "decoys", "no-target", "read-only", "deny-read", "deny-exec", "deny-net", "dotenv",
	  "syscalls", "image", "image-key", "image-signature"}},
	{GRANTED, {"with", "allow-read", "ca-file", "root"}},
	{PROGRAM, {"allow-exec"}},
	{VARIABLE, {"env"}},
};

struct run {
	const char *directory; /* where it was started, or NULL if the log does not tell */
	struct policy derived; /* what --ci adds by itself */
	struct draft common;
};

static enum treatment treatment_of(const char *key)
{
	for (size_t i = 0; i < ARRAY_LENGTH(treatments); i++)
		for (const char *const *listed = treatments[i].keys; *listed; listed++)
			if (text_equal(*listed, key))
				return treatments[i].treatment;
	return LEFT_OUT;
}

static bool holds_credentials(const char *path)
{
	scoped_account account = {0};
	scoped_list homes = {0};
	scoped_list places = {0};
	scoped_resolution resolution = {0};

	account_find(&account);
	if (account.home)
		text_list_add(&homes, text_copy(account.home));
	sensitive_find(&homes, &places);
	path_resolve(path, &resolution);
	return sensitive_name(path) ||
	       sensitive_place(&homes, &places, resolution.end ? resolution.end : path);
}

static void add_value(const struct logged_options *options, const struct run *run,
		      const struct setting *setting, const char *value, struct draft *draft)
{
	const char *path = setting_path_in(setting, value);
	const bool is_grant = treatment_of(setting->name) == GRANTED;

	if (path && path[0] != '/' && !run->directory) {
		draft_add(draft, setting->name, value,
			  "the log does not say where this path starts", false);
		return;
	}

	scoped_resolution here = {0};
	scoped_free char *whole = setting_anchor(setting, value, run->directory, NULL);

	path_resolve(".", &here);

	scoped_free char *written =
		options->file ? shareable_path(setting, whole, here.end, options->file)
			      : text_copy(whole);

	if (text_equal(setting->name, "allow-read") && holds_credentials(whole))
		draft_add(draft, setting->name, written, "SENSITIVE: it may hold credentials",
			  false);
	else
		draft_add(draft, setting->name, written,
			  is_grant ? "the run had it; the log does not show its use" : "", true);
}

static bool is_derived(const struct run *run, const struct setting *setting, const char *value)
{
	scoped_list derived = {0};

	if (setting_is_list(setting))
		setting_values(setting, &run->derived, &derived);
	for (size_t i = 0; i < derived.count && setting->kind == SETTING_VARIABLES; i++)
		*strchrnul(derived.items[i], '=') = '\0';
	return text_list_has(&derived, value);
}

static void take_value(struct logged_options *options, struct run *run,
		       const struct setting *setting, const json_t *logged)
{
	const enum treatment treatment = treatment_of(setting->name);
	const char *value = setting->kind != SETTING_FLAG ? json_string_value(logged)
			    : json_is_true(logged)	  ? "true"
							  : NULL;

	if (!value || treatment == IGNORED || strlen(value) >= PATH_MAX ||
	    is_derived(run, setting, value))
		return;
	if (treatment == COMMON)
		add_value(options, run, setting, value, &run->common);
	else if (treatment == GRANTED)
		add_value(options, run, setting, value, options->draft);
	else if (treatment == PROGRAM)
		add_value(options, run, setting, value, &options->programs);
	else if (treatment == VARIABLE)
		draft_add(options->draft, setting->name, value,
			  "the log has no value; as it is, this passes yours", false);
	else if (!text_list_has(&options->left_out, setting->name))
		text_list_add(&options->left_out, text_copy(setting->name));
}

void logged_options_add_run(struct logged_options *options, const json_t *start)
{
	const json_t *policy = json_object_get(start, "policy");
	const char *target = field_text(start, "target");
	struct run run = {
		.directory = target[0] == '/' && !json_object_get(policy, "target") ? target : NULL,
		.derived.ci = json_is_true(json_object_get(policy, "ci"))};

	ci_complete(&run.derived, &(struct problem){0});
	for (const struct setting *setting = policy_settings; setting->name; setting++) {
		const json_t *logged = json_object_get(policy, setting->name);

		if (!setting_is_list(setting))
			take_value(options, &run, setting, logged);
		for (size_t i = 0; setting_is_list(setting) && i < json_array_size(logged); i++)
			take_value(options, &run, setting, json_array_get(logged, i));
	}
	options->has_run_any_program |= !json_object_get(policy, "allow-exec");
	options->draft->is_overfull |= run.common.is_overfull || options->programs.is_overfull;
	if (options->runs++ == 0) {
		options->common = run.common;
	} else {
		draft_intersect(&options->common, &run.common);
		draft_free(&run.common);
	}
	policy_free(&run.derived);
}

static void say_left_out(const struct text_list *names, const struct policy *given)
{
	scoped_free char *list = NULL;

	for (size_t i = 0; i < names->count; i++) {
		scoped_list own = {0};

		setting_values(setting_find(policy_settings, names->items[i]), given, &own);
		if (own.count == 0)
			text_replace(&list, text_format("%s%s--%s", list ? list : "",
							list ? ", " : "", names->items[i]));
	}
	if (list)
		say("the runs also had %s, which are not taken from a log; give learn those that "
		    "the "
		    "policy should have",
		    list);
}

void logged_options_list(const struct logged_options *options, const struct policy *given,
			 struct additions *out)
{
	draft_list(&options->common, given, out);
	if (!options->has_run_any_program)
		draft_list(&options->programs, given, out);
	say_left_out(&options->left_out, given);
}

void logged_options_free(struct logged_options *options)
{
	draft_free(&options->common);
	draft_free(&options->programs);
	text_list_free(&options->left_out);
}
