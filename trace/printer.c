#include "trace/printer.h"

#include <errno.h>
#include <string.h>
#include <sys/wait.h>

#include "base/deadline.h"
#include "base/scoped.h"
#include "cli/say.h"
#include "syscalls/table/table.h"
#include "trace/frames.h"
#include "trace/render.h"

enum {
	PATIENCE_MS = 200
};

static const char *const verdict_names[VERDICT_COUNT] = {
	[VERDICT_PASSED] = "passed",   [VERDICT_SERVED] = "served", [VERDICT_CHECKED] = "checked",
	[VERDICT_REFUSED] = "refused", [VERDICT_DENIED] = "denied", [VERDICT_INJECTED] = "injected",
};

struct open_call {
	struct trace_record entered;
	char *name;
	struct text_list arguments;
	size_t known_early; /* those before the first that the call fills in */
	bool is_half_shown;
	json_t *stack; /* or NULL */
};

static struct file_id key_of(pid_t tid)
{
	return (struct file_id){.inode = (uint64_t)tid};
}

int trace_open(struct trace_printer *printer, struct problem *problem)
{
	printer->due = printer->deadline = NEVER;
	times_begin(&printer->times);
	if (printer->path && !(printer->file = fopen(printer->path, "we")))
		return problem_set(problem, -errno,
				   "cannot open --output '%s': %s; choose a writable place",
				   printer->path, strerror(errno));
	return 0;
}

/* Takes `line`. */
static void emit(struct trace_printer *printer, char *line)
{
	if (printer->file) {
		fprintf(printer->file, "%s\n", line);
	} else {
		say_as_it_is(line);
		say_flush(printer->deadline);
	}
	free(line);
}

/* Takes `text`. As with strace, the line starts with the thread's id. */
static void emit_text(struct trace_printer *printer, const struct trace_record *record, char *text)
{
	scoped_free char *time = times_line_prefix(&printer->times, record->time);

	emit(printer, text_format("%-6d %s%s", record->tid, time, text));
	free(text);
}

/* Takes `fields`. */
static void emit_json(struct trace_printer *printer, const char *event,
		      const struct trace_record *record, json_t *fields)
{
	scoped_free char *time = times_for_json(&printer->times, record->time);
	json_t *object = must_have(json_pack("{s:s, s:s, s:i, s:i}", "event", event, "time", time,
					     "pid", record->pid, "tid", record->tid));

	json_object_update_new(object, must_have(fields));
	emit(printer, must_have(json_dumps(object, JSON_COMPACT | JSON_REAL_PRECISION(15))));
	json_decref(object);
}

static char *join(const struct open_call *call, size_t from, size_t to)
{
	char *text = text_copy("");

	for (size_t i = from; i < to; i++)
		text_replace(&text, text_format("%s%s%s", text, call->arguments.items[i],
						i + 1 < call->arguments.count ? ", " : ""));
	return text;
}

static void show_latest(struct trace_printer *printer)
{
	struct open_call *call = move_pointer(&printer->latest);

	if (!call || printer->as_json || call->entered.is_tentative)
		return;

	scoped_free char *early = join(call, 0, call->known_early);

	emit_text(printer, &call->entered,
		  text_format("%s(%s <unfinished ...>", call->name, early));
	call->is_half_shown = true;
}

void trace_catch_up(struct trace_printer *printer)
{
	if (clock_now() < printer->due)
		return;
	show_latest(printer);
	if (printer->file)
		fflush(printer->file);
	printer->due = NEVER;
}

static enum call_verdict verdict_of(const struct trace_printer *printer,
				    const struct open_call *call, const struct trace_record *left)
{
	const enum syscall_action action =
		syscall_verdict_under(&printer->narrowing, call->entered.number,
				      call->entered.arguments)
			.action;

	if (left && (left->verdict == VERDICT_DENIED || left->verdict == VERDICT_INJECTED))
		return left->verdict;
	if (action == SYSCALL_PASS)
		return VERDICT_PASSED;
	if (!left)
		return VERDICT_SERVED;
	if (action == SYSCALL_REFUSE)
		return VERDICT_REFUSED;
	return action == SYSCALL_TRACE || left->verdict == VERDICT_CHECKED ? VERDICT_CHECKED
									   : VERDICT_SERVED;
}

static void emit_call_as_json(struct trace_printer *printer, const struct open_call *call,
			      const struct trace_record *left)
{
	const char *error = left ? render_error_name(left->result) : NULL;
	json_t *arguments = json_array();

	for (size_t i = 0; i < call->arguments.count; i++)
		json_array_append_new(arguments, json_string(call->arguments.items[i]));
	emit_json(printer, "call", &call->entered,
		  json_pack("{s:s, s:o, s:o, s:s?, s:s, s:o, s:O*}", "call", call->name,
			    "arguments", arguments, "result",
			    left ? json_integer(error ? -1 : left->result) : json_null(), "errno",
			    error, "verdict", verdict_names[verdict_of(printer, call, left)],
			    "seconds",
			    left ? json_real((double)(left->time - call->entered.time) / 1e9)
				 : json_null(),
			    "stack", call->stack));
}

static void emit_call_as_text(struct trace_printer *printer, const struct open_call *call,
			      const struct trace_record *last)
{
	const struct trace_record *left = last->kind == RECORD_LEFT ? last : NULL;
	scoped_free char *arguments =
		join(call, call->is_half_shown ? call->known_early : 0, call->arguments.count);
	scoped_free char *result = left ? render_result(left) : text_copy("?");
	scoped_free char *start = call->is_half_shown ? text_format("<... %s resumed>", call->name)
						      : text_format("%s(", call->name);
	scoped_free char *duration =
		left ? times_line_suffix(&printer->times, left->time - call->entered.time)
		     : text_copy("");
	scoped_list frames = {0};

	emit_text(printer, call->is_half_shown ? last : &call->entered,
		  text_format("%s%s) = %s [%s]%s", start, arguments, result,
			      verdict_names[verdict_of(printer, call, left)], duration));
	frames_as_lines(call->stack, &frames);
	for (size_t i = 0; i < frames.count; i++)
		emit(printer, text_copy(frames.items[i]));
}

static void free_call(struct open_call *call)
{
	free(call->name);
	text_list_free(&call->arguments);
	json_decref(call->stack);
	free(call);
}

/* `last` is the thread's next record. Unless that is the call's return, it never returned. */
static void close_call(struct trace_printer *printer, struct open_call *call,
		       const struct trace_record *last)
{
	const struct trace_record *left = last->kind == RECORD_LEFT ? last : NULL;
	const bool is_shown = !call->entered.is_tentative || (left && left->result == 0);

	if (printer->latest != call)
		show_latest(printer);
	printer->latest = NULL;
	if (is_shown && printer->as_json)
		emit_call_as_json(printer, call, left);
	else if (is_shown)
		emit_call_as_text(printer, call, last);
	id_map_remove(&printer->calls, key_of(call->entered.tid));
	free_call(call);
}

static struct wire_reader next_memory(struct wire_reader *in)
{
	struct wire_reader memory = {0};

	memory.next = wire_get_bytes(in, &memory.left);
	return in->failed ? (struct wire_reader){0} : memory;
}

static bool is_filled_in(const struct trace_record *record, size_t index)
{
	return record->number >= 0 && record->number < SYSCALL_LIMIT &&
	       shape_is_result(syscall_table[record->number].arguments[index].shape);
}

static void enter(struct trace_printer *printer, const struct trace_record *record,
		  struct wire_reader *in)
{
	struct open_call *call = must_have(calloc(1, sizeof(*call)));

	call->entered = *record;
	call->name = render_name(record);
	for (int i = 0; i < 6; i++) {
		const struct wire_reader memory = next_memory(in);

		if (i < render_argument_count(record))
			text_list_add(&call->arguments,
				      render_argument(&printer->context, record, i, memory, -1));
	}
	while (call->known_early < call->arguments.count &&
	       !is_filled_in(record, call->known_early))
		call->known_early++;
	call->stack = frames_as_json(*in);
	must_have(id_map_put(&printer->calls, key_of(record->tid), call) < 0 ? NULL : call);
	show_latest(printer);
	printer->latest = call;
}

static void fill_in(const struct trace_printer *printer, struct open_call *call,
		    const struct trace_record *left, struct wire_reader *in)
{
	for (size_t i = 0; i < call->arguments.count; i++) {
		const struct wire_reader memory = next_memory(in);

		if (is_filled_in(&call->entered, i))
			text_replace(&call->arguments.items[i],
				     render_argument(&printer->context, &call->entered, (int)i,
						     memory, left->result));
	}
}

static void emit_signal(struct trace_printer *printer, const struct trace_record *record)
{
	scoped_free char *name = render_signal(record->number);
	const int sender = (int)record->arguments[0];

	show_latest(printer);
	if (printer->as_json)
		emit_json(printer, "signal", record,
			  json_pack("{s:s, s:i, s:i}", "signal", name, "code", (int)record->result,
				    "sender", sender));
	else
		emit_text(printer, record,
			  text_format("--- %s {si_code=%d, si_pid=%d} ---", name,
				      (int)record->result, sender));
}

static void emit_end(struct trace_printer *printer, const struct trace_record *record)
{
	const int status = (int)record->result;
	scoped_free char *signal = WIFSIGNALED(status) ? render_signal(WTERMSIG(status)) : NULL;

	show_latest(printer);
	if (printer->as_json)
		emit_json(printer, "exit", record,
			  json_pack("{s:o, s:s?}", "status",
				    signal ? json_null() : json_integer(WEXITSTATUS(status)),
				    "signal", signal));
	else if (signal)
		emit_text(printer, record, text_format("+++ killed by %s +++", signal));
	else
		emit_text(printer, record,
			  text_format("+++ exited with %d +++", WEXITSTATUS(status)));
}

void trace_print(struct trace_printer *printer, struct wire_reader in, uint64_t deadline)
{
	const void *bytes = wire_get_raw(&in, sizeof(struct trace_record));
	struct trace_record record;

	if (!bytes)
		return;
	memcpy(&record, bytes, sizeof(record));
	printer->deadline = deadline;
	printer->due = clock_now() + PATIENCE_MS;

	struct open_call *call = id_map_get(&printer->calls, key_of(record.tid));

	if (call && record.kind == RECORD_LEFT)
		fill_in(printer, call, &record, &in);
	if (call)
		close_call(printer, call, &record);
	if (record.kind == RECORD_ENTERED)
		enter(printer, &record, &in);
	else if (record.kind == RECORD_SIGNALLED)
		emit_signal(printer, &record);
	else if (record.kind == RECORD_ENDED)
		emit_end(printer, &record);
}

void trace_finish(struct trace_printer *printer, struct problem *problem)
{
	show_latest(printer);
	for (size_t i = 0; i < printer->calls.capacity; i++)
		if (printer->calls.slots[i].value)
			free_call(printer->calls.slots[i].value);
	id_map_free(&printer->calls);
	host_names_free(&printer->context.names);
	if (printer->file && (ferror(printer->file) | fclose(printer->file)) != 0)
		problem_set(problem, -EIO,
			    "cannot write all of --output '%s'; choose a place with room for it",
			    printer->path);
}
