#include "mcp/server.h"

#include <stdio.h>

#include "base/scoped.h"
#include "base/text.h"
#include "mcp/tools.h"

enum {
	/* JSON-RPC's. */
	PARSE_ERROR = -32700,
	INVALID_REQUEST = -32600,
	METHOD_NOT_FOUND = -32601,
	INVALID_PARAMETERS = -32602,
};

/* The latest first. */
static const char *const versions[] = {"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"};

static json_t *error_of(int code, const char *message)
{
	return json_pack("{s:{s:i, s:s}}", "error", "code", code, "message", message);
}

static json_t *greeting(const json_t *parameters)
{
	const char *asked = json_string_value(json_object_get(parameters, "protocolVersion"));
	const char *version = versions[0];

	for (size_t i = 0; asked && i < ARRAY_LENGTH(versions); i++)
		version = text_equal(asked, versions[i]) ? versions[i] : version;
	return json_pack("{s:s, s:{s:{}}, s:{s:s, s:s}, s:s}", "protocolVersion", version,
			 "capabilities", "tools", "serverInfo", "name", "cordon", "version",
			 CORDON_VERSION, "instructions",
			 "These tools work on a private copy of the project, under a policy that "
			 "only the operator can change.");
}

/* An object with a result or an error. */
static json_t *perform(const char *sandbox, struct inbox *inbox, const char *method,
		       const json_t *parameters)
{
	json_t *result = NULL;

	if (text_equal(method, "initialize"))
		result = greeting(parameters);
	else if (text_equal(method, "ping"))
		result = json_object();
	else if (text_equal(method, "tools/list"))
		result = json_pack("{s:o}", "tools", tools_list());
	else if (text_equal(method, "tools/call"))
		result = tools_call(sandbox, inbox,
				    json_string_value(json_object_get(parameters, "name")),
				    json_object_get(parameters, "arguments"));
	else
		return error_of(METHOD_NOT_FOUND, "no such method");
	return result ? json_pack("{s:o}", "result", result)
		      : error_of(INVALID_PARAMETERS, "no such tool; see tools/list");
}

/* NULL for a notification. */
static json_t *reply_to(const char *sandbox, struct inbox *inbox, const json_t *message)
{
	const char *method = json_string_value(json_object_get(message, "method"));
	json_t *id = json_object_get(message, "id");

	if (method && !id)
		return NULL;

	json_t *reply =
		json_is_null(message)
			? error_of(PARSE_ERROR,
				   "send one JSON object on each line, of at most 16 MiB")
		: !method ? error_of(INVALID_REQUEST, "send one request at a time, with a method")
			  : perform(sandbox, inbox, method, json_object_get(message, "params"));

	json_object_set_new(reply, "jsonrpc", json_string("2.0"));
	json_object_set(reply, "id", id ? id : json_null());
	return reply;
}

void mcp_serve(const char *sandbox)
{
	scoped_inbox inbox = {0};
	const json_t *message;

	while (!ferror(stdout) && (message = inbox_next(&inbox))) {
		json_auto_t *reply = reply_to(sandbox, &inbox, message);

		if (reply && !inbox.is_cancelled && json_dumpf(reply, stdout, JSON_COMPACT) == 0 &&
		    putchar('\n') != EOF)
			fflush(stdout);
	}
}
