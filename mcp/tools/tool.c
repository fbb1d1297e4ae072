#include "mcp/tools/tool.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/escape.h"
#include "mcp/sandbox/home.h"

const char *call_text(const struct call *call, const char *name, const char *otherwise)
{
	const char *text = json_string_value(json_object_get(call->arguments, name));

	return text && *text ? text : otherwise;
}

static json_t *expand_home_in(struct call *call, const char *name)
{
	const char *path = call_text(call, name, "");
	struct problem problem = {0};

	if (!text_equal(path, "~") && !text_starts(path, "~/"))
		return NULL;

	scoped_free char *home = home_of_guests(call->sandbox, &problem);

	if (!home)
		return result_failure("cannot expand '~': %s", problem.text);

	scoped_free char *whole = text_format("%s%s", home, path + 1);

	json_object_set_new(call->arguments, name, must_have(json_string_nocheck(whole)));
	return NULL;
}

json_t *call_expand_home(struct call *call)
{
	/* Without `arguments`, a shell reads the command. */
	const char *const names[] = {
		"path", "directory", "glob",
		json_object_get(call->arguments, "arguments") ? "command" : NULL, NULL};
	json_t *failure = NULL;

	for (const char *const *name = names; *name && !failure; name++)
		failure = expand_home_in(call, *name);
	return failure;
}

json_int_t call_integer(const struct call *call, const char *name, json_int_t otherwise)
{
	const json_t *value = json_object_get(call->arguments, name);

	return value ? (json_int_t)json_number_value(value) : otherwise;
}

bool call_flag(const struct call *call, const char *name)
{
	return json_is_true(json_object_get(call->arguments, name));
}

struct wire_reader call_bytes(const struct call *call, const char *name)
{
	const json_t *value = json_object_get(call->arguments, name);

	return (struct wire_reader){
		.next = (const uint8_t *)(value ? json_string_value(value) : ""),
		.left = json_string_length(value)};
}

json_t *result_add_text(json_t *result, char *text)
{
	json_array_append_new(json_object_get(result, "content"),
			      json_pack("{s:s, s:s}", "type", "text", "text", text));
	free(text);
	return result;
}

json_t *result_add_fields(json_t *result, json_t *fields)
{
	json_object_set_new(result, "structuredContent", fields);
	return result;
}

json_t *result_of(char *text, bool failed)
{
	return result_add_text(must_have(json_pack("{s:[], s:b}", "content", "isError", failed)),
			       text);
}

json_t *result_failure(const char *format, ...)
{
	char text[2 * PATH_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	return result_of(escape_lines(text, strlen(text)), true);
}

json_t *result_of_start(int err)
{
	if (err == -E2BIG)
		return result_failure("the command is too long; write it to a file, and run that");
	return err < 0 ? result_failure("cordon could not start this: %s", strerror(-err)) : NULL;
}
