/* `cordon policy`. */
#include <stdio.h>

#include "cli/json.h"
#include "cli/say.h"
#include "cli/status.h"
#include "policy/tool/shareable.h"
#include "policy/tool/tool.h"
#include "policy/tool/write.h"

struct request {
	struct policy policy;
	bool effective;
	bool schema;
};

static const struct command show_command = {
	.name = "policy",
	.usage = "[OPTION...]",
	.description =
		"Prints, as a file for --policy, what the options and their files add up to.",
	.settings =
		(const struct setting[]){
			{"effective", 0, SETTING_FLAG, offsetof(struct request, effective), NULL,
			 "add what --ci derives from this job and machine"},
			{"schema", 0, SETTING_FLAG, offsetof(struct request, schema), NULL,
			 "print the JSON Schema of such files instead"},
			{0},
		},
};

static json_t *schema_of_amount(const char *pattern)
{
	return json_pack("{s:[s,s], s:i, s:s}", "type", "string", "number", "exclusiveMinimum", 0,
			 "pattern", pattern);
}

static json_t *schema_of_list(bool may_be_map)
{
	json_t *schema = json_pack("{s:[s,s,s], s:{s:s, s:i}}", "type", "array", "string", "null",
				   "items", "type", "string", "minLength", 1);

	if (may_be_map) {
		json_array_append_new(json_object_get(schema, "type"), json_string("object"));
		json_object_set_new(
			schema, "additionalProperties",
			json_pack("{s:[s,s,s,s]}", "type", "string", "number", "boolean", "null"));
	}
	return schema;
}

static json_t *schema_of_kind(enum setting_kind kind)
{
	switch (kind) {
	case SETTING_FLAG:
		return json_pack("{s:s}", "type", "boolean");
	case SETTING_LIST:
	case SETTING_VARIABLES:
		return schema_of_list(kind == SETTING_VARIABLES);
	case SETTING_DURATION:
		return schema_of_amount("^([0-9.]+ *[A-Za-z]* *)+$");
	case SETTING_SIZE:
		return schema_of_amount("^[0-9.]+ *[A-Za-z]*$");
	case SETTING_LEVEL:
	case SETTING_COUNT:
		return json_pack("{s:s, s:i}", "type", "integer", "minimum", 1);
	case SETTING_TEXT:
	case SETTING_NAME:
		break;
	}
	return json_pack("{s:s, s:i}", "type", "string", "minLength", 1);
}

static void print_schema(void)
{
	json_t *properties = json_object();

	for (const struct setting *setting = policy_settings; setting->name; setting++) {
		if (setting->offset == offsetof(struct policy, files))
			continue;

		json_t *property = json_pack("{s:s}", "description", setting->help);

		json_object_update_new(property, schema_of_kind(setting->kind));
		json_object_set_new(properties, setting->name, property);
	}
	json_print(json_pack("{s:s, s:s, s:[s,s], s:b, s:o}", "$schema",
			     "http://json-schema.org/draft-07/schema#", "title", "cordon policy",
			     "type", "object", "null", "additionalProperties", false, "properties",
			     properties));
}

static int print_policy(struct policy *policy, bool is_effective)
{
	scoped_writer text = {0};
	struct problem problem = {0};

	/* In a file, they would override those of --ci. */
	if (!policy->ci || is_effective)
		policy->limits = limits_with_defaults(policy->limits);
	shareable_drop_values(policy, NULL);
	if (write_policy(policy, NULL, NULL, &text, &problem) < 0)
		return tool_fail(&problem);
	fwrite(text.data, 1, text.size, stdout);
	return 0;
}

int show_main(char **argv)
{
	struct request request = {0};
	scoped_policy asked = {0};
	int status = 0;
	char **operands = tool_parse(&show_command, argv, &request, &asked, &status);

	if (operands && *operands) {
		say("unexpected '%s'; to read a file, write: cordon policy --policy FILE",
		    *operands);
		status = STATUS_FAILED;
	} else if (operands && request.schema) {
		print_schema();
	} else if (operands) {
		status = print_policy(request.effective ? &request.policy : &asked,
				      request.effective);
	}
	policy_free(&request.policy);
	return status;
}
