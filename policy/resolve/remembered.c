#include "policy/resolve/remembered.h"

#include <string.h>
#include <unistd.h>

#include "base/path.h"
#include "base/replace.h"
#include "base/scoped.h"
#include "layer/info_file.h"
#include "state/catalog.h"
#include "state/denied.h"

#define FILE_NAME "info.rules"

enum {
	MOST_BYTES = 16 << 20
};

static void put(struct wire_writer *out, const char *key, const char *value, bool is_path)
{
	scoped_free char *here = value && is_path && value[0] != '/' ? getcwd(NULL, 0) : NULL;
	scoped_free char *whole = here ? path_join(here, value) : NULL;

	if (!value)
		return;
	wire_put_string(out, key);
	wire_put_string(out, whole ? whole : value);
}

int remembered_save(const struct policy *policy, struct host_fd sandbox)
{
	scoped_writer out = {0};

	for (size_t i = 0; i < policy->network.deny.count; i++)
		put(&out, "deny-net", policy->network.deny.items[i], false);
	for (size_t i = 0; i < policy->deny_exec.count; i++)
		put(&out, "deny-exec", policy->deny_exec.items[i],
		    strchr(policy->deny_exec.items[i], '/'));
	put(&out, "syscalls", policy->syscalls, false);
	put(&out, "image", policy->image, true);
	put(&out, "image-key", policy->image_key, true);
	put(&out, "image-signature", policy->image_signature, true);
	if (out.failed)
		return -ENOMEM;
	if (out.size > 0)
		return layer_store_file(sandbox, FILE_NAME, out.data, out.size);
	return unlinkat(sandbox.raw, FILE_NAME, 0) == 0 || errno == ENOENT ? 0 : last_error();
}

/* So that an error about the value says where it came from. */
static char *recalled(struct policy *policy, const char *value)
{
	text_list_add(&policy->origins, text_copy(value));
	text_list_add(&policy->origins,
		      text_format("from an earlier run of sandbox %s (--forget drops it)",
				  policy->from ?: policy->name));
	return text_copy(value);
}

/* Allowing the very thing that was denied takes the rule back. */
static void recall_rule(struct policy *policy, struct text_list *denied,
			const struct text_list *allowed, const char *rule)
{
	if (!text_list_has(denied, rule) && !text_list_has(allowed, rule))
		text_list_add(denied, recalled(policy, rule));
}

static void recall_field(struct policy *policy, bool has_own_image, const char *key,
			 const char *value)
{
	if (text_equal(key, "deny-net"))
		recall_rule(policy, &policy->network.deny, &policy->network.allow, value);
	else if (text_equal(key, "deny-exec"))
		recall_rule(policy, &policy->deny_exec, &policy->allow_exec, value);
	else if (!policy->syscalls && text_equal(key, "syscalls"))
		policy->syscalls = recalled(policy, value);
	else if (!has_own_image && text_equal(key, "image"))
		text_replace(&policy->image, recalled(policy, value));
	else if (!has_own_image && text_equal(key, "image-key"))
		text_replace(&policy->image_key, recalled(policy, value));
	else if (!has_own_image && text_equal(key, "image-signature"))
		text_replace(&policy->image_signature, recalled(policy, value));
}

static int recall_fields(struct host_fd sandbox, struct policy *policy)
{
	const bool has_own_image = policy->image != NULL;
	scoped_free char *bytes = NULL;
	const ssize_t size = file_read(sandbox, FILE_NAME, MOST_BYTES, &bytes);

	if (size < 0)
		return size == -ENOENT ? 0 : (int)size;

	struct wire_reader in = {(const uint8_t *)bytes, (size_t)size, false};

	while (in.left > 0 && !in.failed) {
		const char *key = wire_get_string(&in);
		const char *value = wire_get_string(&in);

		if (!in.failed)
			recall_field(policy, has_own_image, key, value);
	}
	return in.failed ? -EBADMSG : 0;
}

int remembered_recall_in(struct host_fd sandbox, struct policy *policy, struct problem *problem)
{
	struct deny_rules deny_rules = {0};

	if (policy->forget)
		return 0;

	int err = deny_rules_load(sandbox, &deny_rules);

	for (size_t i = 0; i < deny_rules.count; i++)
		recall_rule(policy, &policy->deny_read, &policy->allow_read,
			    deny_rules.items[i].written);
	deny_rules_free(&deny_rules);
	if (err == 0)
		err = recall_fields(sandbox, policy);
	if (err == 0)
		return 0;
	return problem_set(
		problem, err,
		"cannot read the rules that sandbox %s remembers: %s; give them again, with "
		"--forget",
		policy->from ?: policy->name, strerror(-err));
}

int remembered_recall(const struct state *state, struct policy *policy, struct problem *problem)
{
	scoped_sandbox sandbox = SANDBOX_NONE;

	if (policy->from) {
		const int err = catalog_open(state, policy->from, CATALOG_LOOK, &sandbox, problem);

		if (err < 0)
			return err;
		remembered_adopt_target(&sandbox.info, policy);
	} else if (!policy->name || sandbox_open(state, false, policy->name, &sandbox) < 0) {
		return 0; /* whatever keeps the directory from opening, claiming the sandbox reports
			   */
	}
	return remembered_recall_in(sandbox.directory, policy, problem);
}

void remembered_adopt_target(const struct info *origin, struct policy *policy)
{
	if (policy->target || policy->no_target)
		return;
	policy->target = text_copy_optional(origin->target);
	policy->no_target = !origin->target;
}
