#include "policy/tool/draft.h"

#include <string.h>

#include "base/escape.h"
#include "base/scoped.h"
#include "policy/values.h"

enum {
	LONGEST_VALUE = 4096,
	/* Of the 1 MiB that a policy file may have, this leaves room for the options given. */
	MOST_BYTES = 512 << 10,
	BYTES_AROUND_ENTRY = 16,
};

bool draft_value_is_valid(const char *key, const char *value)
{
	const struct setting *setting = setting_find(policy_settings, key);
	/* With `ask`, a secret needs no rule beside it. */
	scoped_policy alone = {.network.ask = true};
	struct problem problem = {0};

	return setting && strlen(value) <= LONGEST_VALUE &&
	       setting_apply(setting, &alone, value, &problem) == 0 &&
	       (!setting_is_list(setting) || policy_check(&alone, &problem) == 0);
}

bool draft_has(const struct draft *draft, const char *key, const char *value)
{
	return json_object_get(json_object_get(draft->keys, key), value) != NULL;
}

static json_t *values_of(struct draft *draft, const char *key)
{
	if (!draft->keys)
		draft->keys = must_have(json_object());
	if (!json_object_get(draft->keys, key))
		json_object_set_new(draft->keys, key, json_object());
	return must_have(json_object_get(draft->keys, key));
}

void draft_add(struct draft *draft, const char *key, const char *value, const char *remark,
	       bool is_active)
{
	if (draft_has(draft, key, value) || strlen(value) > LONGEST_VALUE)
		return;

	scoped_free char *escaped = escape_text(value);
	const bool is_masked = strstr(value, "${") != NULL;

	if (is_masked || !text_equal(escaped, value)) {
		remark = is_masked ? "the log masks a variable's value here; write it in by hand"
				   : "the log has escapes here; write it in by hand";
		is_active = false;
	} else if (!draft_value_is_valid(key, value)) {
		return;
	}

	json_t *values = values_of(draft, key);
	const size_t bytes = strlen(escaped) + strlen(remark) + BYTES_AROUND_ENTRY;

	if (json_object_size(values) == NET_MOST_VALUES || draft->bytes + bytes > MOST_BYTES) {
		draft->is_overfull = true;
		return;
	}
	draft->bytes += bytes;
	json_object_set_new(values, value, json_pack("[sb]", remark, is_active));
}

void draft_intersect(struct draft *draft, const struct draft *other)
{
	const char *key;
	const char *value;
	json_t *values;
	json_t *entry;
	void *next;

	json_object_foreach(draft->keys, key, values) {
		json_object_foreach_safe(values, next, value, entry) {
			if (!draft_has(other, key, value))
				json_object_del(values, value);
		}
	}
}

static void list_values(const struct setting *setting, json_t *values, const struct policy *given,
			struct additions *out)
{
	scoped_list own = {0};
	const char *value;
	json_t *entry;

	setting_values(setting, given, &own);
	if (own.count > 0 && !setting_is_list(setting))
		return;
	json_object_foreach(values, value, entry) {
		if (!text_list_has(&own, value))
			additions_add(out, setting, value,
				      json_string_value(json_array_get(entry, 0)),
				      json_is_true(json_array_get(entry, 1)));
	}
}

void draft_list(const struct draft *draft, const struct policy *given, struct additions *out)
{
	for (const struct setting *setting = policy_settings; setting->name; setting++)
		list_values(setting, json_object_get(draft->keys, setting->name), given, out);
}

void draft_free(struct draft *draft)
{
	json_decref(draft->keys);
	*draft = (struct draft){0};
}
