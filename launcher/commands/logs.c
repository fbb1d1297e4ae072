/* `cordon logs`. */
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/deadline.h"
#include "base/directory.h"
#include "base/escape.h"
#include "base/scoped.h"
#include "cli/ci_escape.h"
#include "cli/json.h"
#include "cli/say.h"
#include "cli/status.h"
#include "launcher/commands/commands.h"
#include "launcher/terminal/sequence_filter.h"
#include "state/catalog.h"
#include "state/output_log.h"

enum {
	LOOK_MS = 50
};

struct request {
	bool follow;
	bool json;
};

struct reader {
	struct request request;
	struct sandbox sandbox;
	struct output_log log;
	json_t *status;
	bool sandbox_runs;
	uint64_t skipped;
	struct wire_writer kept; /* for --json */
	bool filters;		 /* standard output is a terminal */
	struct sequence_filter filter;
	bool escapes_for_ci;
	struct ci_escaper escaper;
};

static const struct host_fd standard_output = {STDOUT_FILENO};

static void reader_free(struct reader *reader)
{
	sandbox_close(&reader->sandbox);
	host_fd_close(&reader->log.file);
	json_decref(reader->status);
	wire_writer_free(&reader->kept);
	sequence_filter_free(&reader->filter);
}

/* The status is read second: if the sandbox had ended by then, it is the last one. */
static void look(struct reader *reader)
{
	reader->sandbox_runs = directory_is_in_use(reader->sandbox.directory);

	json_t *status = output_log_read_status(reader->sandbox.directory);

	if (!status)
		return;
	json_decref(reader->status);
	reader->status = status;
}

static json_t *step_field(const struct reader *reader, const char *name)
{
	return json_object_get(json_object_get(reader->status, "step"), name);
}

static bool command_runs(const struct reader *reader)
{
	return reader->sandbox_runs && !json_is_integer(step_field(reader, "exit_status"));
}

/* A server that the command has left behind goes on writing to the same output. */
static bool more_may_come(const struct reader *reader)
{
	return command_runs(reader) ||
	       (reader->sandbox_runs && json_is_true(json_object_get(reader->status, "open")));
}

static int open_log(struct reader *reader, const char *name, struct problem *problem)
{
	scoped_state state = STATE_NONE;
	struct stat output;
	int err = catalog_open_state(&state, problem);

	if (err == 0)
		err = catalog_open(&state, name, CATALOG_LOOK, &reader->sandbox, problem);
	if (err < 0)
		return err;
	err = output_log_open(reader->sandbox.directory, &reader->log);
	if (err == -ENOENT)
		return problem_set(problem, err,
				   "sandbox %s has had no detached command; start one with 'cordon "
				   "run --detach -- COMMAND'",
				   reader->sandbox.name);
	if (err < 0)
		return catalog_explain(&reader->sandbox, err, problem);
	look(reader);
	reader->filters = reader->filter.drop_queries = isatty(STDOUT_FILENO);
	/* As in a run, a regular file is somebody's data, and no runner reads it. */
	reader->escapes_for_ci = !json_is_false(json_object_get(reader->status, "ci")) &&
				 fstat(STDOUT_FILENO, &output) == 0 && !S_ISREG(output.st_mode);
	return 0;
}

static int show(struct reader *reader, const uint8_t *bytes, size_t size)
{
	scoped_writer filtered = {0};
	scoped_writer escaped = {0};

	if (reader->request.json) {
		wire_put_raw(&reader->kept, bytes, size);
		return reader->kept.failed ? -ENOMEM : 0;
	}
	if (reader->filters) {
		sequence_filter_feed(&reader->filter, bytes, size, &filtered);
		bytes = filtered.data;
		size = filtered.size;
	}
	if (reader->escapes_for_ci && size > 0) {
		ci_escape(&reader->escaper, bytes, size, &escaped);
		bytes = escaped.data;
		size = escaped.size;
	}
	return host_fd_write_all(standard_output, bytes, size);
}

/* Only up to the present end, since the command may write faster than we are read. */
static int show_new_output(struct reader *reader)
{
	static uint8_t bytes[OUTPUT_LOG_CHUNK];
	const uint64_t end = output_log_total(&reader->log);
	int err = 0;

	while (err == 0 && reader->log.position < end) {
		const ssize_t size = output_log_read(&reader->log, bytes, &reader->skipped);

		if (size == 0)
			break;
		err = size > 0		? show(reader, bytes, (size_t)size)
		      : size == -EAGAIN ? 0
					: (int)size;
	}
	return err;
}

/* Leaves the terminal, or the runner's log, ready for whatever is written next. */
static int end_output(struct reader *reader)
{
	scoped_writer end = {0};

	screen_reset(&reader->filter.modes, &end);
	if (reader->escapes_for_ci)
		ci_escape_end_line(&reader->escaper, &end);
	return host_fd_write_all(standard_output, end.data, end.size);
}

static int show_output(struct reader *reader)
{
	int err = 0;

	while (err == 0 && reader->request.follow && more_may_come(reader)) {
		err = reader->request.json ? 0 : show_new_output(reader);
		/* A reader that has gone, as `grep -q` does, is not kept waiting for more. */
		if (poll_until(standard_output, 0, clock_now() + LOOK_MS))
			return -EPIPE;
		look(reader);
	}
	if (err == 0)
		err = show_new_output(reader);
	return err < 0 ? err : end_output(reader);
}

static void print_json(const struct reader *reader)
{
	scoped_free char *output = escape_lines((const char *)reader->kept.data, reader->kept.size);
	json_t *object =
		json_pack("{s:o, s:b}", "sandbox", json_of_identifier(reader->sandbox.name),
			  "running", command_runs(reader));

	json_object_update(object, json_object_get(reader->status, "step"));
	json_object_update_new(object,
			       json_pack("{s:s, s:I, s:O?}", "output", output, "bytes_omitted",
					 (json_int_t)reader->skipped, "error",
					 json_object_get(reader->status, "error")));
	json_print(object);
}

static void say_status(const struct reader *reader)
{
	const char *error = json_string_value(json_object_get(reader->status, "error"));
	const char *cause = json_string_value(step_field(reader, "cause"));
	const json_t *status = step_field(reader, "exit_status");

	if (reader->skipped > 0)
		say("%ju bytes are left out, since only the latest %d MiB are kept",
		    (uintmax_t)reader->skipped, OUTPUT_LOG_KEPT >> 20);
	if (error)
		say("the rest of the output could not be stored: %s; make room in '%s'", error,
		    reader->sandbox.path);
	if (command_runs(reader))
		say("the command is still running");
	else if (cause && json_is_integer(status))
		say("the command ended with status %d (%s)", (int)json_integer_value(status),
		    cause);
	else
		say("the command's end is not known, because cordon was killed");
}

static int report(struct reader *reader, const struct text_list *names, struct problem *problem)
{
	if (names->count > 1)
		return problem_set(problem, -EINVAL, "the usage is: cordon logs %s",
				   logs_command.usage);

	int err = open_log(reader, names->count ? names->items[0] : NULL, problem);

	if (err < 0)
		return err;
	err = show_output(reader);
	if (err == -EPIPE)
		return 0;
	if (err < 0)
		return problem_set(problem, err, "cannot pass on the output of sandbox %s: %s",
				   reader->sandbox.name, strerror(-err));
	if (reader->request.json)
		print_json(reader);
	else
		say_status(reader);
	return 0;
}

static int logs_main(char **argv)
{
	__attribute__((cleanup(reader_free))) struct reader reader = {.sandbox = SANDBOX_NONE,
								      .log.file = HOST_FD_NONE};
	scoped_list names = {0};
	struct problem problem = {0};
	int status;

	if (!command_parse_mixed(&logs_command, argv, &reader.request, &names, &status))
		return status;
	if (report(&reader, &names, &problem) == 0)
		return 0;
	say("%s", problem.text);
	return STATUS_FAILED;
}

const struct command logs_command = {
	.name = "logs",
	.summary = "show the output and the status of a detached command",
	.main = logs_main,
	.usage = "[NAME] [OPTION...]",
	.description =
		"Prints what the COMMAND of 'cordon run --detach' has written to its output and "
		"its\n"
		"errors, up to the latest 8 MiB. Then a line on standard error gives its status.",
	.settings =
		(const struct setting[]){{"follow", 'f', SETTING_FLAG,
					  offsetof(struct request, follow), NULL,
					  "go on until the command and its output have ended"},
					 {"json", 0, SETTING_FLAG, offsetof(struct request, json),
					  NULL, "print one object, with the output and the status"},
					 {0}},
};
