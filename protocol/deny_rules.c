#include "protocol/deny_rules.h"

#include "base/scoped.h"

void deny_rules_add(struct deny_rules *deny_rules, const char *written, const char *directory,
		    const char *pattern)
{
	struct deny_rule rule = {text_copy(written), text_copy(directory), text_copy(pattern),
				 glob_parse(pattern)};

	/* On a file system that folds case, any spelling reaches the file. */
	rule.glob.folds_case = true;
	deny_rules->items =
		must_have(reallocarray(deny_rules->items, deny_rules->count + 1, sizeof(rule)));
	deny_rules->items[deny_rules->count++] = rule;
}

void deny_rules_free(struct deny_rules *deny_rules)
{
	for (size_t i = 0; i < deny_rules->count; i++) {
		free(deny_rules->items[i].written);
		free(deny_rules->items[i].directory);
		free(deny_rules->items[i].pattern);
		glob_free(&deny_rules->items[i].glob);
	}
	free(deny_rules->items);
	*deny_rules = (struct deny_rules){0};
}

void deny_rules_decode(struct wire_reader *in, struct deny_rules *deny_rules)
{
	for (uint32_t left = wire_get_u32(in); left > 0 && !in->failed; left--) {
		const char *written = wire_get_string(in);
		const char *directory = wire_get_string(in);
		const char *pattern = wire_get_string(in);

		in->failed |= directory[0] != '/';
		if (!in->failed)
			deny_rules_add(deny_rules, written, directory, pattern);
	}
}

void deny_rules_encode(const struct deny_rules *deny_rules, struct wire_writer *out)
{
	wire_put_u32(out, (uint32_t)deny_rules->count);
	for (size_t i = 0; i < deny_rules->count; i++) {
		wire_put_string(out, deny_rules->items[i].written);
		wire_put_string(out, deny_rules->items[i].directory);
		wire_put_string(out, deny_rules->items[i].pattern);
	}
}
