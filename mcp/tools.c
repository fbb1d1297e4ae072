#include "mcp/tools.h"

#include <string.h>

#include "base/escape.h"
#include "base/number.h"
#include "base/scoped.h"
#include "base/text.h"
#include "mcp/child.h"
#include "state/control_client.h"

enum {
	/* Clients commonly give up on a request after a minute. */
	USUAL_SECONDS = 55,
	MOST_SECONDS = 3600,
	SPARE_SECONDS = 10,
	READ_BYTES = CAPTURE_BYTES,
};

struct parameter {
	const char *name;
	json_type type;
	bool is_required;
	const char *description;
};

struct call {
	char *sandbox;
	const json_t *arguments;
	struct inbox *inbox;
};

struct tool {
	const char *name;
	json_t *(*run)(const struct call *call);
	bool only_looks;
	const char *description;
	struct parameter parameters[5];
};

/* Takes `text`, which is valid UTF-8. */
static json_t *result_of(char *text, bool failed)
{
	json_t *result = json_pack("{s:[{s:s, s:s}], s:b}", "content", "type", "text", "text", text,
				   "isError", failed);

	free(text);
	return result;
}

static char *text_at(const struct call *call, const char *name)
{
	return (char *)json_string_value(json_object_get(call->arguments, name));
}

static struct wire_reader bytes_at(const struct call *call, const char *name)
{
	const json_t *value = json_object_get(call->arguments, name);

	return (struct wire_reader){
		.next = (const uint8_t *)(value ? json_string_value(value) : ""),
		.left = json_string_length(value)};
}

static json_int_t number_at(const struct call *call, const char *name, json_int_t otherwise)
{
	const json_t *value = json_object_get(call->arguments, name);

	return value ? json_integer_value(value) : otherwise;
}

/* NULL if it ran and exited with 0. */
static json_t *failure_of(const struct child *child, int err)
{
	if (err < 0)
		return result_of(text_format("cordon could not complete this: %s", strerror(-err)),
				 true);
	return child->status == 0 ? NULL : result_of(capture_text(&child->errors), true);
}

/* `script` gets `first` and `second` as $1 and $2. */
static int run_inside(const struct call *call, struct child *child, const char *script, char *first,
		      char *second, struct wire_reader input)
{
	const uint64_t seconds = (uint64_t)number_at(call, "timeout_seconds", USUAL_SECONDS);
	struct decimal timeout = decimal(seconds);
	char *directory = text_at(call, "directory");

	return child_run(child,
			 (char *[]){"exec", call->sandbox, "--timeout", timeout.text, "--workdir",
				    directory && *directory ? directory : ".", "--", "sh", "-c",
				    (char *)script, "sh", first, second, NULL},
			 input, (seconds + SPARE_SECONDS) * 1000);
}

static json_t *run_command_tool(const struct call *call)
{
	const json_int_t seconds = number_at(call, "timeout_seconds", USUAL_SECONDS);
	scoped_child child = {.inbox = call->inbox};

	if (seconds < 1 || seconds > MOST_SECONDS)
		return result_of(text_format("timeout_seconds must be from 1 to %d", MOST_SECONDS),
				 true);

	const int err = run_inside(call, &child, text_at(call, "command"), NULL, NULL,
				   bytes_at(call, "input"));

	if (err < 0)
		return failure_of(&child, err);

	scoped_free char *output = capture_text(&child.output);
	scoped_free char *errors = capture_text(&child.errors);
	json_t *result =
		result_of(text_format("%s%s%s[exit status %d]", output,
				      *errors ? "[standard error]\n" : "", errors, child.status),
			  child.status != 0);

	json_object_set_new(result, "structuredContent",
			    json_pack("{s:i, s:s, s:s}", "exit_status", child.status, "stdout",
				      output, "stderr", errors));
	return result;
}

/* A piece ends between characters, so that text stays exactly as it is. */
static json_t *piece_of(const struct capture *content, json_int_t offset)
{
	const bool goes_on = content->size > READ_BYTES;
	const char *bytes = content->size ? (const char *)content->start.data : "";
	size_t size = content->start.size;
	json_t *exact = json_stringn(bytes, size);

	for (int cut = 0; !exact && goes_on && cut < 3; cut++)
		exact = json_stringn(bytes, --size);

	const bool is_text = exact && !memchr(bytes, 0, size);
	json_t *result =
		result_of(is_text ? text_copy(json_string_value(exact))
				  : capture_text(&(struct capture){.start = content->start,
								   .size = content->start.size}),
			  false);
	json_t *parts = json_object_get(result, "content");

	json_decref(exact);
	if (!is_text)
		json_array_append_new(parts,
				      json_pack("{s:s, s:s}", "type", "text", "text",
						"[not text: some bytes are shown as \\xNN]"));
	if (goes_on)
		json_array_append_new(
			parts,
			json_pack("{s:s, s:o}", "type", "text", "text",
				  json_sprintf(
					  "[the file goes on at offset %lld]",
					  offset + (json_int_t)(is_text ? size
									: content->start.size))));
	return result;
}

static json_t *read_file_tool(const struct call *call)
{
	const json_int_t offset = number_at(call, "offset", 0);
	scoped_free char *script = text_format(
		"exec <\"$1\" && tail -c \"+$2\" 2>/dev/null | head -c %d && test ! -d \"$1\" || "
		"{ echo 'that is a directory' >&2; exit 1; }",
		READ_BYTES + 1);
	struct decimal first = decimal((uint64_t)offset + 1);
	scoped_child child = {.inbox = call->inbox};

	if (offset < 0)
		return result_of(text_copy("offset must not be negative"), true);

	json_t *failure = failure_of(&child, run_inside(call, &child, script, text_at(call, "path"),
							first.text, bytes_at(call, "")));

	return failure ? failure : piece_of(&child.output, offset);
}

static json_t *write_file_tool(const struct call *call)
{
	const struct wire_reader content = bytes_at(call, "content");
	scoped_child child = {.inbox = call->inbox};
	json_t *failure =
		failure_of(&child, run_inside(call, &child,
					      "mkdir -p -- \"$(dirname -- \"$1\")\" && cat >\"$1\"",
					      text_at(call, "path"), NULL, content));

	return failure ? failure : result_of(text_format("wrote %zu bytes", content.left), false);
}

static json_t *diff_tool(const struct call *call)
{
	const bool names_only = json_is_true(json_object_get(call->arguments, "names_only"));
	scoped_child child = {.inbox = call->inbox};
	json_t *failure =
		failure_of(&child, child_run(&child,
					     (char *[]){"diff", call->sandbox,
							names_only ? "--name-status" : NULL, NULL},
					     bytes_at(call, ""), (uint64_t)USUAL_SECONDS * 1000));

	if (failure)
		return failure;

	/* A list of names has its marks, and what it cannot show, on standard error. */
	scoped_free char *output = capture_text(&child.output);
	scoped_free char *remarks = capture_text(&child.errors);

	return result_of(*output || *remarks ? text_format("%s%s", output, remarks)
					     : text_copy("no changes"),
			 false);
}

static json_t *denials_tool(const struct call *call)
{
	scoped_remote remote = REMOTE_NONE;
	struct problem problem = {0};
	struct wire_reader tail = {0};
	int err = remote_connect(&remote, call->sandbox, &problem);

	if (err == 0)
		err = remote_request(&remote, (struct control_request){.kind = CONTROL_DENIALS},
				     NULL, &problem);
	if (err == 0)
		err = remote_await_answer(&remote, &tail, &problem);
	return result_of(err < 0 ? escape_text(problem.text) : text_copy(wire_get_string(&tail)),
			 err < 0);
}

#define PATH_PARAMETER                                                             \
	{                                                                          \
		"path", JSON_STRING, true, "Absolute, or relative to the project." \
	}

static const struct tool tools[] = {
	{"run_command",
	 run_command_tool,
	 false,
	 "Runs a shell command in the sandbox. Files and background processes (`server >/tmp/log "
	 "2>&1 &`) stay for later calls. "
	 "Of long output, the start and the end are returned.",
	 {{"command", JSON_STRING, true, "For sh -c."},
	  {"directory", JSON_STRING, false, "Where to start; the project by default."},
	  {"input", JSON_STRING, false, "Its standard input."},
	  {"timeout_seconds", JSON_INTEGER, false, "From 1 to 3600; 55 by default."}}},
	{"read_file",
	 read_file_tool,
	 true,
	 "Reads up to 32 KiB of a file, as the sandbox sees it.",
	 {PATH_PARAMETER, {"offset", JSON_INTEGER, false, "The byte to start at."}}},
	{"write_file",
	 write_file_tool,
	 false,
	 "Writes a file in the sandbox, and makes its directories. The real project changes only "
	 "when the operator applies the changes.",
	 {PATH_PARAMETER, {"content", JSON_STRING, true, "All of the file."}}},
	{"diff",
	 diff_tool,
	 true,
	 "Shows how the sandbox's project differs from the real one.",
	 {{"names_only", JSON_TRUE, false, "List the changed files, and no patch."}}},
	{"denials",
	 denials_tool,
	 true,
	 "Lists what the sandbox has refused, with the option by which the operator could allow "
	 "it.",
	 {{0}}},
};

static const char *type_name(json_type type)
{
	return type == JSON_STRING ? "string" : type == JSON_INTEGER ? "integer" : "boolean";
}

static json_t *schema_of(const struct tool *tool)
{
	json_t *properties = json_object();
	json_t *required = json_array();

	for (const struct parameter *parameter = tool->parameters; parameter->name; parameter++) {
		json_object_set_new(properties, parameter->name,
				    json_pack("{s:s, s:s}", "type", type_name(parameter->type),
					      "description", parameter->description));
		if (parameter->is_required)
			json_array_append_new(required, json_string(parameter->name));
	}
	return json_pack("{s:s, s:o, s:o, s:b}", "type", "object", "properties", properties,
			 "required", required, "additionalProperties", false);
}

json_t *tools_list(void)
{
	json_t *list = json_array();

	for (const struct tool *tool = tools; tool < tools + ARRAY_LENGTH(tools); tool++)
		json_array_append_new(list, json_pack("{s:s, s:s, s:o, s:{s:b}}", "name",
						      tool->name, "description", tool->description,
						      "inputSchema", schema_of(tool), "annotations",
						      "readOnlyHint", tool->only_looks));
	return list;
}

/* Only what goes to a command's input can hold a NUL. */
static bool suits(const struct parameter *parameter, const json_t *value)
{
	if (parameter->type != JSON_STRING)
		return parameter->type == JSON_TRUE ? json_is_boolean(value)
						    : json_is_integer(value);
	return json_is_string(value) &&
	       (strlen(json_string_value(value)) == json_string_length(value) ||
		text_equal(parameter->name, "content") || text_equal(parameter->name, "input"));
}

static json_t *check_and_run(const struct tool *tool, const struct call *call)
{
	size_t known = 0;

	for (const struct parameter *parameter = tool->parameters; parameter->name; parameter++) {
		const json_t *value = json_object_get(call->arguments, parameter->name);

		if (value ? !suits(parameter, value) : parameter->is_required)
			return result_of(text_format("%s needs '%s' as a valid %s", tool->name,
						     parameter->name, type_name(parameter->type)),
					 true);
		known += value != NULL;
	}
	if (known < json_object_size(call->arguments))
		return result_of(
			text_format("%s got an argument that it does not have; see its inputSchema",
				    tool->name),
			true);
	return tool->run(call);
}

json_t *tools_call(const char *sandbox, struct inbox *inbox, const char *name,
		   const json_t *arguments)
{
	for (size_t i = 0; name && i < ARRAY_LENGTH(tools); i++)
		if (text_equal(tools[i].name, name))
			return check_and_run(&tools[i],
					     &(struct call){(char *)sandbox, arguments, inbox});
	return NULL;
}
