#include "pack/manifest.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/path.h"
#include "base/scoped.h"
#include "cli/json.h"
#include "cli/say.h"
#include "policy/resolve/remembered.h"
#include "protocol/narrowing.h"
#include "state/denied.h"
#include "state/dotenv_note.h"
#include "state/retarget.h"

#define FORMAT_NAME "cordon-pack"

enum {
	PACK_VERSION = 1,
	MOST_RULES = 1000,
};

static bool is_text(const char *value)
{
	json_auto_t *string = json_string(value);

	return string && *value && strlen(value) < PATH_MAX;
}

/* A run may take one value for a list of patterns; see policy/layout/deny_read.c. */
static bool stays_in_target(const char *value)
{
	scoped_free char *copy = text_copy(value);

	for (char *rest = copy; rest;) {
		scoped_free char *closed = text_format("/%s/", strsep(&rest, ",;|\r\n \t\"'"));

		if ((strchr("/~", closed[1]) && closed[2]) || strstr(closed, "/../"))
			return false;
	}
	return is_text(value);
}

static bool is_no_path(const char *program)
{
	return is_text(program) && !strchr(program, '/');
}

static bool is_no_file(const char *calls)
{
	return is_text(calls) && !narrowing_names_file(calls);
}

/* The operator is told to give these, so a pack must not slip in a grant, or a shell's command. */
static char *make_harmless(const char *text)
{
	static const char *const options[] = {"--deny-read", "--deny-net",  "--deny-exec",
					      "--image",     "--image-key", "--image-signature"};
	scoped_free char *option = text_copy(text);
	char *word = option;

	strsep(&word, " ");

	const size_t length = word ? strlen(word) : 0;
	scoped_free char *value = length > 2 && word[0] == '\''
					  ? must_have(strndup(word + 1, length - 2))
					  : text_copy(word ?: "");
	scoped_free char *quoted = escape_shell_word(value);

	for (size_t i = 0; i < ARRAY_LENGTH(options); i++) {
		if (text_equal(option, options[i]))
			return text_copy(word && text_equal(word, quoted) ? text : option);
	}
	return NULL;
}

/* Returns false if no pack has such an option. */
static bool add_left_out(struct pack_manifest *manifest, const char *text)
{
	scoped_free char *harmless = make_harmless(text);

	if (!harmless)
		return false;
	if (text_equal(harmless, "--image") || text_starts(harmless, "--image "))
		text_replace(&manifest->image.option, text_copy(harmless));
	text_list_add_once(&manifest->left_out, harmless);
	return true;
}

static void leave_out(struct pack_manifest *manifest, const char *option, const char *value)
{
	scoped_free char *word = value ? escape_shell_word(value) : NULL;
	scoped_free char *escaped = word ? escape_text(word) : NULL;
	scoped_free char *both = word ? text_format("--%s %.1000s", option, escaped) : NULL;
	scoped_free char *bare = text_format("--%s", option);

	if (both)
		add_left_out(manifest, is_text(both) ? both : bare);
}

static void carry_list(struct pack_manifest *manifest, const char *option,
		       const struct text_list *from, bool (*is_portable)(const char *rule),
		       struct text_list *to)
{
	for (size_t i = 0; i < from->count; i++) {
		if (is_portable(from->items[i]))
			text_list_add_once(to, from->items[i]);
		else
			leave_out(manifest, option, from->items[i]);
	}
}

static void carry_deny_rule(struct pack_manifest *manifest, const struct deny_rule *rule,
			    const char *target)
{
	scoped_free char *written = target && path_within(rule->directory, target)
					    ? retarget_respell(rule, target)
					    : text_copy(rule->written);

	if (stays_in_target(written))
		text_list_add_once(&manifest->rules.deny_read, written);
	else
		leave_out(manifest, "deny-read", rule->written);
}

int pack_manifest_describe(const struct sandbox *sandbox, struct pack_manifest *out,
			   struct problem *problem)
{
	const char *target = sandbox->info.target;
	scoped_policy all = {.name = text_copy(sandbox->info.origin)};
	struct deny_rules deny_rules = {0};
	const int err = remembered_recall_in(sandbox->directory, &all, problem);

	if (err < 0)
		return err;
	out->packed_at = target ? escape_text(target) : NULL;
	out->uid = geteuid();
	out->gid = getegid();
	out->had_dotenv = dotenv_note_exists(sandbox->directory);
	deny_rules_load(sandbox->directory, &deny_rules);
	for (size_t i = 0; i < deny_rules.count; i++)
		carry_deny_rule(out, &deny_rules.items[i], target);
	deny_rules_free(&deny_rules);
	carry_list(out, "deny-net", &all.network.deny, is_text, &out->rules.network.deny);
	carry_list(out, "deny-exec", &all.deny_exec, is_no_path, &out->rules.deny_exec);
	out->rules.syscalls = move_pointer(&all.syscalls);
	image_note_load(sandbox->directory, &out->image);
	if (out->image.option)
		text_list_add_once(&out->left_out, out->image.option);
	leave_out(out, "image", all.image);
	leave_out(out, "image-key", all.image_key);
	leave_out(out, "image-signature", all.image_signature);
	return 0;
}

static json_t *json_of_list(const struct text_list *list)
{
	json_t *array = json_array();

	for (size_t i = 0; i < list->count; i++)
		json_array_append_new(array, json_string(list->items[i]));
	return array;
}

static json_t *json_of_rules(const struct policy *rules)
{
	return json_pack("{s:o, s:o, s:o, s:s?}", "deny-read", json_of_list(&rules->deny_read),
			 "deny-net", json_of_list(&rules->network.deny), "deny-exec",
			 json_of_list(&rules->deny_exec), "syscalls", rules->syscalls);
}

char *pack_manifest_encode(const struct pack_manifest *manifest)
{
	return json_render(must_have(json_pack(
		"{s:s, s:i, s:s?, s:I, s:I, s:b, s:s*, s:o, s:o}", "format", FORMAT_NAME, "version",
		PACK_VERSION, "packed_at", manifest->packed_at, "uid", (json_int_t)manifest->uid,
		"gid", (json_int_t)manifest->gid, "dotenv", manifest->had_dotenv, "image_id",
		manifest->image.id, "rules", json_of_rules(&manifest->rules), "left_out",
		json_of_list(&manifest->left_out))));
}

static bool take_text(const json_t *value, bool (*is_valid)(const char *text), char **out)
{
	if (json_is_string(value) && is_valid(json_string_value(value)))
		*out = text_copy(json_string_value(value));
	return *out || json_is_null(value);
}

static bool take_list(const json_t *array, bool (*is_valid)(const char *text),
		      struct text_list *out)
{
	if (!json_is_array(array) || json_array_size(array) > MOST_RULES)
		return false;
	for (size_t i = 0; i < json_array_size(array); i++) {
		char *item = NULL;

		if (!take_text(json_array_get(array, i), is_valid, &item) || !item)
			return false;
		text_list_add(out, item);
	}
	return true;
}

static bool take_rules(const json_t *rules, struct policy *out)
{
	return json_object_size(rules) == 4 &&
	       take_list(json_object_get(rules, "deny-read"), stays_in_target, &out->deny_read) &&
	       take_list(json_object_get(rules, "deny-net"), is_text, &out->network.deny) &&
	       take_list(json_object_get(rules, "deny-exec"), is_no_path, &out->deny_exec) &&
	       take_text(json_object_get(rules, "syscalls"), is_no_file, &out->syscalls) &&
	       policy_check(out, &(struct problem){0}) == 0;
}

static bool take_left_out(const json_t *array, struct pack_manifest *out)
{
	scoped_list options = {0};
	bool is_valid = take_list(array, is_text, &options);

	for (size_t i = 0; i < options.count && is_valid; i++)
		is_valid = add_left_out(out, options.items[i]);
	return is_valid;
}

static bool is_image_id(const char *text)
{
	return is_text(text) && text[strspn(text, "0123456789abcdef")] == '\0';
}

static bool is_id(json_int_t number)
{
	return number >= 0 && number < UINT32_MAX;
}

int pack_manifest_decode(const struct wire_writer *bytes, struct pack_manifest *out)
{
	json_auto_t *root =
		json_loadb((const char *)bytes->data, bytes->size, JSON_REJECT_DUPLICATES, NULL);
	const char *format = NULL;
	const char *image_id = NULL;
	json_t *packed_at = NULL;
	json_t *rules = NULL;
	json_t *left_out = NULL;
	json_int_t version = 0;
	json_int_t uid = 0;
	json_int_t gid = 0;
	int had_dotenv = 0;

	if (json_integer_value(json_object_get(root, "version")) > PACK_VERSION)
		return -EPROTONOSUPPORT;
	if (json_unpack(root, "{s:s, s:I, s:o, s:I, s:I, s:b, s?s, s:o, s:o!}", "format", &format,
			"version", &version, "packed_at", &packed_at, "uid", &uid, "gid", &gid,
			"dotenv", &had_dotenv, "image_id", &image_id, "rules", &rules, "left_out",
			&left_out) < 0 ||
	    !text_equal(format, FORMAT_NAME) || version != PACK_VERSION || !is_id(uid) ||
	    !is_id(gid) || (image_id && !is_image_id(image_id)))
		return -EBADMSG;
	out->uid = (uid_t)uid;
	out->gid = (gid_t)gid;
	out->had_dotenv = had_dotenv;
	out->image.id = text_copy_optional(image_id);
	return take_text(packed_at, is_text, &out->packed_at) && take_rules(rules, &out->rules) &&
			       take_left_out(left_out, out)
		       ? 0
		       : -EBADMSG;
}

void pack_manifest_report(const struct pack_manifest *manifest, json_t *result)
{
	for (size_t i = 0; i < manifest->left_out.count; i++) {
		const char *option = manifest->left_out.items[i];

		say("a pack carries no path of the host, so the unpacked sandbox lacks this "
		    "option; %s: %s",
		    text_equal(option, manifest->image.option ?: "")
			    ? "it runs only once you name a copy of that image"
			    : "give it to its runs if they need it",
		    option);
	}
	json_object_update_new(result,
			       json_pack("{s:s?, s:o, s:o}", "packed_at", manifest->packed_at,
					 "rules", json_of_rules(&manifest->rules), "left_out",
					 json_of_list(&manifest->left_out)));
}

void pack_manifest_free(struct pack_manifest *manifest)
{
	free(manifest->packed_at);
	image_note_free(&manifest->image);
	policy_free(&manifest->rules);
	text_list_free(&manifest->left_out);
}
