/* The tools that run commands. */
#include <string.h>

#include "base/escape.h"
#include "base/number.h"
#include "mcp/tools/tool.h"

enum {
	/* `cordon exec` ends the command itself. This is for when it cannot. */
	SPARE_SECONDS = 10,
	SUMMARY_BYTES = 200,
};

/* clang-format off */
#define COMMAND_FIELDS \
	{"command", FIELD_TEXT, true, .description = "For sh -c; or a program, with 'arguments'."}, \
	{"arguments", FIELD_WORDS, \
	 .description = "If given, the program gets these, and no shell is used."}, \
	{"directory", FIELD_TEXT, .description = "Where to start; the project by default."}, \
	{"input", FIELD_BYTES, .description = "Its standard input."}

#define ID_FIELD {"id", FIELD_TEXT, true, .description = "What start_command returned."}

#define STATE_FIELDS \
	{"running", FIELD_BOOLEAN, .is_required = true}, \
	{"exit_status", FIELD_INTEGER, .description = "Once it has ended."}, \
	{"failure", FIELD_TEXT, .description = "Why cordon ended it, if it did."}
/* clang-format on */

static void add_words(struct text_list *list, const char *const *words)
{
	while (*words)
		text_list_add(list, text_copy(*words++));
}

static void add_command(struct text_list *list, const struct call *call)
{
	const char *command = call_text(call, "command", "");
	const json_t *arguments = json_object_get(call->arguments, "arguments");

	add_words(list, arguments ? (const char *[]){command, NULL}
				  : (const char *[]){"sh", "-c", command, "sh", NULL});
	for (size_t i = 0; i < json_array_size(arguments); i++)
		text_list_add(list, text_copy(json_string_value(json_array_get(arguments, i))));
}

/* Takes `fields`, and adds the two streams to them. */
static json_t *result_of_output(struct capture *output, struct capture *errors, const char *ending,
				bool failed, json_t *fields)
{
	scoped_free char *printed = capture_take(output);
	scoped_free char *complaints = capture_take(errors);

	json_object_set_new(fields, "stdout", json_string(printed));
	json_object_set_new(fields, "stderr", json_string(complaints));
	return result_add_fields(
		result_of(text_format("%s%s%s[%s]", printed,
				      *complaints ? "[standard error]\n" : "", complaints, ending),
			  failed),
		fields);
}

static json_t *begin_run(struct call *call)
{
	const uint64_t seconds = (uint64_t)call_integer(call, "timeout_seconds", USUAL_SECONDS);
	const struct decimal timeout = decimal(seconds);
	scoped_list argv = {0};

	call->deadline = call->began + (seconds + SPARE_SECONDS) * 1000;
	add_words(&argv,
		  (const char *[]){"cordon", "exec", call->sandbox, "--timeout", timeout.text,
				   "--workdir", call_text(call, "directory", "."), "--", NULL});
	add_command(&argv, call);
	return result_of_start(child_start(&call->child, argv.items, call_bytes(call, "input")));
}

static json_t *result_of_run(struct call *call)
{
	struct child *child = &call->child;

	if (child->pid)
		return NULL;

	scoped_free char *ending = text_format("exit status %d", child->status);

	return result_of_output(&child->output, &child->errors, ending, child->status != 0,
				json_pack("{s:i}", "exit_status", child->status));
}

const struct tool run_command_tool = {
	.name = "run_command",
	.title = "Run a command",
	.description =
		"Runs a shell command in the sandbox, and waits for it. Files and background "
		"processes stay for later calls; variables and cd do not. Of long output, "
		"the start and the end are returned. For a server, use start_command.",
	.kind = TOOL_RUNS,
	.arguments = (const struct field[]){COMMAND_FIELDS,
					    {"timeout_seconds", FIELD_INTEGER,
					     .description = "55 by default.", .least = 1,
					     .most = MOST_SECONDS},
					    {0}},
	.results = (const struct field[]){{"exit_status", FIELD_INTEGER, .is_required = true},
					  {"stdout", FIELD_TEXT, .is_required = true},
					  {"stderr", FIELD_TEXT, .is_required = true},
					  {0}},
	.begin = begin_run,
	.result = result_of_run,
};

static char *summary_of(const struct call *call, const struct text_list *argv)
{
	char *line = text_format("%.*s", SUMMARY_BYTES, call_text(call, "command", ""));

	if (json_object_get(call->arguments, "arguments"))
		for (size_t i = 1; i < argv->count && strlen(line) < SUMMARY_BYTES; i++)
			text_replace(&line,
				     text_format("%s %.*s", line, SUMMARY_BYTES, argv->items[i]));
	text_replace(&line, escape_text(line));
	return line;
}

static json_t *begin_start(struct call *call)
{
	scoped_list argv = {0};

	add_command(&argv, call);

	struct background_command *command =
		background_add(call->background, summary_of(call, &argv));

	if (!command)
		return result_failure("%d background commands are running; stop one of them first",
				      MOST_BACKGROUND_COMMANDS);
	call->command_id = text_copy(command->id);
	job_start(&command->job,
		  &(struct job_order){call->sandbox, call_text(call, "directory", ""), argv.items,
				      call_bytes(call, "input"), HOST_FD_NONE});
	return NULL;
}

static json_t *refuse_id(const char *id)
{
	return result_failure("there is no background command '%.100s', or it has been forgotten; "
			      "see list_commands",
			      id);
}

static json_t *result_of_starting(struct call *call)
{
	const struct background_command *command =
		background_find(call->background, call->command_id);

	if (!command)
		return refuse_id(call->command_id);
	if (command->job.phase == JOB_STARTING)
		return NULL;
	if (!command->job.has_started)
		return result_failure("%s", command->job.failure ? command->job.failure
								 : "it was killed at its start");
	text_replace(&call->command_id, NULL);
	return result_add_fields(
		result_of(text_format("started background command %s", command->id), false),
		json_pack("{s:s}", "id", command->id));
}

const struct tool start_command_tool = {
	.name = "start_command",
	.title = "Start a background command",
	.description = "Starts a command, such as a server or a long build, and returns its id at "
		       "once. It needs no '&'. It runs until it ends, stop_command stops it, or "
		       "the sandbox ends. Up to 32 are kept; older ones that have ended are "
		       "forgotten.",
	.kind = TOOL_STARTS,
	.arguments = (const struct field[]){COMMAND_FIELDS, {0}},
	.results = (const struct field[]){{"id", FIELD_TEXT, .is_required = true}, {0}},
	.begin = begin_start,
	.result = result_of_starting,
};

/* The caller frees it. */
static char *describe_state(const struct job *job)
{
	if (job->phase != JOB_ENDED)
		return text_copy("still running");

	scoped_free char *failure = escape_text(job->failure ? job->failure : "");

	return text_format("exit status %d%s%s", job->status, *failure ? ": " : "", failure);
}

static json_t *fields_of_state(const struct job *job)
{
	const bool has_ended = job->phase == JOB_ENDED;
	scoped_free char *failure = has_ended && job->failure ? escape_text(job->failure) : NULL;

	return json_pack("{s:b, s:o*, s:s*}", "running", !has_ended, "exit_status",
			 has_ended ? json_integer(job->status) : NULL, "failure", failure);
}

static json_t *take_news(struct job *job)
{
	scoped_free char *state = describe_state(job);

	return result_of_output(&job->output, &job->errors, state, false, fields_of_state(job));
}

static const struct field news_fields[] = {STATE_FIELDS,
					   {"stdout", FIELD_TEXT, .is_required = true},
					   {"stderr", FIELD_TEXT, .is_required = true},
					   {0}};

static json_t *begin_waiting(struct call *call)
{
	const json_int_t usual = call_text(call, "wait_for", NULL) ? USUAL_SECONDS : 0;

	call->wake_at = call->began + (uint64_t)call_integer(call, "wait_seconds", usual) * 1000;
	call->deadline = NEVER;
	return NULL;
}

static json_t *result_of_waiting(struct call *call)
{
	const char *id = call_text(call, "id", "");
	const char *awaited = call_text(call, "wait_for", NULL);
	struct background_command *command = background_find(call->background, id);

	if (!command)
		return refuse_id(id);

	struct job *job = &command->job;
	const bool has_come = awaited && (capture_contains(&job->output, awaited) ||
					  capture_contains(&job->errors, awaited));

	return has_come || job->phase == JOB_ENDED || clock_now() >= call->wake_at ? take_news(job)
										   : NULL;
}

const struct tool command_output_tool = {
	.name = "command_output",
	.title = "Read a background command's output",
	.description = "Returns what a background command has printed since it was last asked, and "
		       "whether it still runs. It can first wait for the command's end, or for a "
		       "text in that output.",
	.kind = TOOL_OBSERVES,
	.arguments =
		(const struct field[]){
			ID_FIELD,
			{"wait_for", FIELD_TEXT,
			 .description = "Stop waiting once this is printed."},
			{"wait_seconds", FIELD_INTEGER,
			 .description = "The longest wait: 0 by default, or 55 with wait_for.",
			 .most = MOST_SECONDS},
			{0}},
	.results = news_fields,
	.begin = begin_waiting,
	.result = result_of_waiting,
};

static json_t *begin_stop(struct call *call)
{
	struct background_command *command =
		background_find(call->background, call_text(call, "id", ""));

	if (command)
		job_stop(&command->job);
	return NULL;
}

static json_t *result_of_stopping(struct call *call)
{
	const char *id = call_text(call, "id", "");
	struct background_command *command = background_find(call->background, id);

	if (!command)
		return refuse_id(id);
	return command->job.is_stopping ? NULL : take_news(&command->job);
}

const struct tool stop_command_tool = {
	.name = "stop_command",
	.title = "Stop a background command",
	.description = "Ends a background command and the processes that it started, with SIGTERM "
		       "and two seconds later SIGKILL. Returns its last output.",
	.kind = TOOL_STOPS,
	.arguments = (const struct field[]){ID_FIELD, {0}},
	.results = news_fields,
	.begin = begin_stop,
	.result = result_of_stopping,
};

static json_t *list_commands(struct call *call)
{
	json_t *list = json_array();
	char *text = text_copy(call->background->count ? "" : "no background commands");

	for (size_t i = 0; i < call->background->count; i++) {
		const struct background_command *command = &call->background->commands[i];
		scoped_free char *state = describe_state(&command->job);
		json_t *fields = fields_of_state(&command->job);

		json_object_set_new(fields, "id", json_string(command->id));
		json_object_set_new(fields, "command", json_string(command->summary));
		json_array_append_new(list, fields);
		text_replace(&text, text_format("%s%s [%s] %s\n", text, command->id, state,
						command->summary));
	}
	return result_add_fields(result_of(text, false), json_pack("{s:o}", "commands", list));
}

static const struct field listed_fields[] = {{"id", FIELD_TEXT, .is_required = true},
					     {"command", FIELD_TEXT, .is_required = true},
					     STATE_FIELDS,
					     {0}};

const struct tool list_commands_tool = {
	.name = "list_commands",
	.title = "List the background commands",
	.description = "Lists the commands of start_command, with their ids and states.",
	.kind = TOOL_OBSERVES,
	.arguments = (const struct field[]){{0}},
	.results =
		(const struct field[]){{"commands", FIELD_RECORDS, true, .members = listed_fields},
				       {0}},
	.result = list_commands,
};
