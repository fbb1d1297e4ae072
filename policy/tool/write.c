/* libyaml cannot write comments, so it only quotes the values, and the lines are laid out here. */
#include "policy/tool/write.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <yaml.h>

#include "base/escape.h"
#include "base/path.h"
#include "base/scoped.h"
#include "policy/tool/read.h"
#include "policy/tool/shareable.h"
#include "policy/values.h"

struct writer {
	struct wire_writer *out;
	const char *directory;
	const char *file; /* or NULL */
	struct problem *problem;
};

void additions_add(struct additions *additions, const struct setting *setting, const char *value,
		   const char *remark, bool is_active)
{
	additions->items = must_have(
		reallocarray(additions->items, additions->count + 1, sizeof(*additions->items)));
	additions->items[additions->count++] =
		(struct addition){setting, text_copy(value), text_copy(remark), is_active};
}

void additions_free(struct additions *additions)
{
	for (size_t i = 0; i < additions->count; i++) {
		free(additions->items[i].value);
		free(additions->items[i].remark);
	}
	free(additions->items);
}

static int append(void *out, unsigned char *bytes, size_t size)
{
	wire_put_raw(out, bytes, size);
	return 1;
}

/* On one line; or NULL if it is not UTF-8. */
static char *quote(const char *text)
{
	scoped_free char *escaped = escape_text(text);
	scoped_writer line = {0};
	yaml_document_t document;
	yaml_emitter_t emitter;

	must_have(yaml_document_initialize(&document, NULL, NULL, NULL, 1, 1) ? &document : NULL);
	if (!yaml_document_add_scalar(&document, NULL, (const yaml_char_t *)text, -1,
				      YAML_DOUBLE_QUOTED_SCALAR_STYLE)) {
		yaml_document_delete(&document);
		return NULL;
	}
	must_have(yaml_emitter_initialize(&emitter) ? &emitter : NULL);
	yaml_emitter_set_output(&emitter, append, &line);
	yaml_emitter_set_width(&emitter, -1);
	yaml_emitter_set_unicode(&emitter, text_equal(escaped, text));

	const bool is_done = yaml_emitter_dump(&emitter, &document) && line.size > 0;

	yaml_emitter_delete(&emitter);
	return is_done ? text_format("%.*s", (int)line.size - 1, (const char *)line.data) : NULL;
}

/* Whether every reader of YAML takes it for what it is, without quotes. */
static bool is_plain(const struct setting *setting, const char *text)
{
	static const char harmless[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				       "0123456789_-+./:@=,~";
	const size_t length = strlen(text);

	if (!setting_is_list(setting) && setting->kind != SETTING_TEXT &&
	    setting->kind != SETTING_NAME)
		return true;
	return length > 1 && strspn(text, harmless) == length && text[length - 1] != ':' &&
	       (isalpha((unsigned char)text[0]) || text[0] == '/' || text_starts(text, "~/")) &&
	       !read_truth(text) && strcasecmp(text, "null") != 0;
}

static void put_scalar(struct writer *writer, const struct setting *setting, const char *text)
{
	scoped_free char *word = is_plain(setting, text) ? text_copy(text) : quote(text);

	if (word)
		wire_print(writer->out, "%s", word);
	else
		problem_set(
			writer->problem, -EILSEQ,
			"a value of --%s is not UTF-8, which YAML cannot hold; leave it out, and "
			"give it as an option of each run",
			setting->name);
}

static void put_addition(struct writer *writer, const struct addition *addition)
{
	scoped_free char *remark = escape_text(addition->remark);

	if (setting_is_list(addition->setting))
		wire_print(writer->out, addition->is_active ? "  - " : "  # - ");
	else
		wire_print(writer->out, "%s%s: ", addition->is_active ? "" : "# ",
			   addition->setting->name);
	put_scalar(writer, addition->setting, addition->value);
	wire_print(writer->out, "%s%s\n", *remark ? "  # " : "", remark);
}

static void put_setting(struct writer *writer, const struct setting *setting,
			const struct policy *policy, const struct additions *additions)
{
	scoped_list values = {0};
	size_t added = 0;

	setting_values(setting, policy, &values);
	for (size_t i = 0; i < additions->count; i++)
		added += additions->items[i].setting == setting;
	if (values.count > 0 || (added > 0 && setting_is_list(setting)))
		wire_print(writer->out, "%s:%s", setting->name,
			   setting_is_list(setting) ? "\n" : " ");
	for (size_t i = 0; i < values.count; i++) {
		scoped_free char *value =
			writer->file
				? shareable_path(setting, values.items[i], writer->directory,
						 writer->file)
				: setting_anchor(setting, values.items[i], writer->directory, NULL);

		wire_print(writer->out, "%s", setting_is_list(setting) ? "  - " : "");
		put_scalar(writer, setting, value);
		wire_print(writer->out, "\n");
	}
	for (size_t i = 0; i < additions->count; i++)
		if (additions->items[i].setting == setting)
			put_addition(writer, &additions->items[i]);
}

/* What these name is among the other settings already. */
static bool is_expanded(const struct setting *setting)
{
	return setting->offset == offsetof(struct policy, files) ||
	       setting->offset == offsetof(struct policy, agent);
}

int write_policy(const struct policy *policy, const struct additions *additions, const char *file,
		 struct wire_writer *out, struct problem *problem)
{
	const struct additions none = {0};
	scoped_resolution here = {0};

	path_resolve(".", &here);

	struct writer writer = {out, here.end, file, problem};

	for (const struct setting *setting = policy_settings; setting->name; setting++)
		if (!is_expanded(setting))
			put_setting(&writer, setting, policy, additions ? additions : &none);
	must_have(out->failed ? NULL : out);
	return problem->text[0] ? -EILSEQ : 0;
}
