#include "policy/tool/shareable.h"

#include <string.h>

#include "base/account.h"
#include "base/path.h"
#include "base/scoped.h"
#include "cli/masking/confidential.h"
#include "cli/masking/masking.h"
#include "cli/say.h"
#include "policy/tool/read.h"
#include "policy/values.h"
#include "protocol/policy_values.h"

static void read_stored_values(const char *file, struct text_list *out)
{
	scoped_writer values = {0};

	if (!file || read_policy_file(file, NULL, &values, &(struct problem){0}) < 0)
		return;
	for (struct wire_reader in = {values.data, values.size, false}; in.left > 0 && !in.failed;)
		text_list_add(out, text_copy(policy_value_get(&in).text));
}

static void drop_value(char *variable)
{
	scoped_free char *name = must_have(strndup(variable, strcspn(variable, "=")));
	char *equals = variable + strlen(name);

	if (!*equals || !variable_is_confidential(name, equals + 1))
		return;
	*equals = '\0';
	say("left out the value of %s, which may be a secret; export it before you use the policy, "
	    "or write the value in by hand",
	    name);
}

/* A rule with a mask in it allows nothing, and a command's shell expands the mask. */
static void mask_values(struct text_list *list, const char *key, const struct text_list *stored)
{
	for (size_t i = 0; i < list->count; i++) {
		scoped_free char *masked = mask_text(list->items[i]);

		if (text_equal(masked, list->items[i]) || text_list_has(stored, list->items[i]))
			continue;
		say("masked a variable's value in %s '%s'; check it before you use the policy", key,
		    masked);
		text_replace(&list->items[i], move_pointer(&masked));
	}
}

void shareable_drop_values(struct policy *policy, const char *replaced)
{
	scoped_list stored = {0};

	read_stored_values(replaced, &stored);
	for (size_t i = 0; i < policy->variables.count; i++)
		if (!text_list_has(&stored, policy->variables.items[i]))
			drop_value(policy->variables.items[i]);
	mask_values(&policy->network.http, "allow-http", &stored);
	mask_values(&policy->network.secret_commands, "secret-from", &stored);
}

/* Both are absolute. The result has a slash, without which a program would be looked up in PATH. */
static char *path_from(const char *directory, const char *path)
{
	scoped_free char *common = text_copy(directory);
	scoped_free char *up = text_copy("");

	while (!path_within(path, common)) {
		text_replace(&common, path_parent(common));
		text_replace(&up, text_format("../%s", up));
	}

	const char *rest = path + strlen(common);

	return text_format("%s%s", *up ? up : "./", rest + strspn(rest, "/"));
}

char *shareable_path(const struct setting *setting, const char *value, const char *directory,
		     const char *file)
{
	const char *given = setting_path_in(setting, value);

	if (!given || !*given)
		return text_copy(value);

	const int lead = (int)(given - value);
	scoped_free char *anchored = setting_anchor(setting, value, directory, NULL);
	scoped_free char *beside = text_format("%.*s", (int)(basename(file) - file), file);
	const char *path = anchored + lead;
	scoped_resolution place = {0};
	scoped_account account = {0};

	path_resolve(beside, &place);
	if (path_within(place.end, directory) && !text_equal(directory, "/") &&
	    path_within(path, directory)) {
		scoped_free char *relative = path_from(place.end, path);

		return text_format("%.*s%s", lead, value, relative);
	}
	account_find(&account);
	if (account.home && !text_equal(account.home, "/") && path_below(path, account.home))
		return text_format("%.*s~%s", lead, value, path + strlen(account.home));
	return move_pointer(&anchored);
}
