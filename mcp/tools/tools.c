#include "mcp/tools/tools.h"

#include <string.h>

static const struct tool *const tools[] = {
	&run_command_tool,  &read_file_tool,	 &write_file_tool,    &edit_file_tool,
	&list_files_tool,   &search_files_tool,	 &start_command_tool, &command_output_tool,
	&stop_command_tool, &list_commands_tool, &diff_tool,	      &denials_tool,
	&checkpoint_tool,   &rollback_tool,
};

static const char *const type_names[] = {
	[FIELD_TEXT] = "string",     [FIELD_BYTES] = "string", [FIELD_INTEGER] = "integer",
	[FIELD_BOOLEAN] = "boolean", [FIELD_WORDS] = "array",  [FIELD_RECORDS] = "array",
};

const struct tool *tools_find(const char *name)
{
	for (size_t i = 0; i < ARRAY_LENGTH(tools); i++)
		if (text_equal(tools[i]->name, name))
			return tools[i];
	return NULL;
}

static json_t *schema_of(const struct field *fields);

static json_t *schema_of_field(const struct field *field)
{
	json_t *schema = json_pack("{s:s, s:s*}", "type", type_names[field->type], "description",
				   field->description);

	if (field->most) {
		json_object_set_new(schema, "minimum", json_integer(field->least));
		json_object_set_new(schema, "maximum", json_integer(field->most));
	}
	if (field->type == FIELD_WORDS)
		json_object_set_new(schema, "items", json_pack("{s:s}", "type", "string"));
	if (field->type == FIELD_RECORDS)
		json_object_set_new(schema, "items", schema_of(field->members));
	return schema;
}

static json_t *schema_of(const struct field *fields)
{
	json_t *properties = json_object();
	json_t *required = json_array();

	for (const struct field *field = fields; field->name; field++) {
		json_object_set_new(properties, field->name, schema_of_field(field));
		if (field->is_required)
			json_array_append_new(required, json_string(field->name));
	}
	return json_pack("{s:s, s:o, s:o, s:b}", "type", "object", "properties", properties,
			 "required", required, "additionalProperties", false);
}

/* A command can reach whatever hosts the policy allows. */
static json_t *annotations_of(const struct tool *tool)
{
	const bool only_looks = tool->kind == TOOL_READS || tool->kind == TOOL_OBSERVES;

	return json_pack("{s:s, s:b, s:b, s:b}", "title", tool->title, "readOnlyHint", only_looks,
			 "destructiveHint", !only_looks, "openWorldHint",
			 tool->kind == TOOL_RUNS || tool->kind == TOOL_STARTS);
}

json_t *tools_describe(void)
{
	json_t *list = json_array();

	for (size_t i = 0; i < ARRAY_LENGTH(tools); i++) {
		const struct tool *tool = tools[i];

		json_array_append_new(
			list, json_pack("{s:s, s:s, s:s, s:o, s:o*, s:o}", "name", tool->name,
					"title", tool->title, "description", tool->description,
					"inputSchema", schema_of(tool->arguments), "outputSchema",
					tool->results ? schema_of(tool->results) : NULL,
					"annotations", annotations_of(tool)));
	}
	return list;
}

static bool is_text(const json_t *value)
{
	return json_is_string(value) &&
	       strlen(json_string_value(value)) == json_string_length(value);
}

/* For JSON Schema, 5.0 and 5e0 are integers too. */
static bool is_integer_within(const json_t *value, json_int_t least, json_int_t most)
{
	const double number = json_number_value(value);

	return json_is_number(value) && number >= (double)least && number <= (double)most &&
	       number == (double)(json_int_t)number;
}

static bool are_words(const json_t *value)
{
	for (size_t i = 0; i < json_array_size(value); i++)
		if (!is_text(json_array_get(value, i)))
			return false;
	return json_is_array(value) && json_array_size(value) <= MOST_WORDS;
}

/* NULL if the value suits; else what the field needs, which the caller frees. */
static char *need_of(const struct field *field, const json_t *value)
{
	if (field->type == FIELD_INTEGER)
		return is_integer_within(value, field->least, field->most)
			       ? NULL
			       : text_format("an integer from %lld to %lld", field->least,
					     field->most);
	if (field->type == FIELD_WORDS)
		return are_words(value) ? NULL
					: text_format("an array of up to %d strings without NUL",
						      MOST_WORDS);
	if (field->type == FIELD_BOOLEAN)
		return json_is_boolean(value) ? NULL : text_copy("true or false");
	if (!json_is_string(value))
		return text_copy("a string");
	return field->type == FIELD_BYTES || is_text(value) ? NULL
							    : text_copy("a string without NUL");
}

static bool has_field(const struct field *fields, const char *name)
{
	while (fields->name && !text_equal(fields->name, name))
		fields++;
	return fields->name;
}

json_t *tools_check_arguments(const struct tool *tool, json_t *arguments)
{
	const char *name;
	const json_t *value;

	json_object_foreach(arguments, name, value)
		if (!has_field(tool->arguments, name))
			return result_failure("%s has no argument '%.100s'; "
					      "see its inputSchema",
					      tool->name, name);
	for (const struct field *field = tool->arguments; field->name; field++) {
		value = json_object_get(arguments, field->name);

		scoped_free char *need = value || field->is_required ? need_of(field, value) : NULL;

		if (need)
			return result_failure("%s needs '%s' as %s", tool->name, field->name, need);
	}
	return NULL;
}
