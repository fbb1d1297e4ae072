/* A story as one JSON object. Its long lists are written an element at a time, a line each. */
#include <string.h>

#include "audit/show/show.h"

static void put_value(json_t *value, FILE *out)
{
	scoped_free char *text = must_have(json_dumps(must_have(value), JSON_COMPACT));

	/* In JSON that character can only stand in a string, where the escape means the same. */
	for (char *rest = text; rest;) {
		fputs(strsep(&rest, "<"), out);
		fputs(rest ? "\\u003c" : "", out);
	}
	json_decref(value);
}

static void put_element(json_t *value, bool is_first, FILE *out)
{
	fputs(is_first ? "\n" : ",\n", out);
	put_value(value, out);
}

static json_t *json_of_texts(const struct text_list *texts)
{
	json_t *list = json_array();

	for (size_t i = 0; i < texts->count; i++)
		json_array_append_new(list, json_string(texts->items[i]));
	return list;
}

/* With `o*`, json_pack() leaves the key out for NULL. */
static json_t *unless_zero(json_int_t number)
{
	return number ? json_integer(number) : NULL;
}

static json_t *json_of_log(const struct story *story)
{
	const struct log_reader *reader = &story->reader;
	scoped_list caveats = {0};

	story_caveats(story, &caveats);
	return json_pack("{ss sb ss? sI sI ss? ss ss ss? sI sI sI so}", "file", story->name,
			 "intact", !story->flaw, "flaw", story->flaw, "lines",
			 (json_int_t)reader->lines, "runs", (json_int_t)reader->runs, "hash",
			 reader->fault ? NULL : reader->last.text, "command", story->command,
			 "started", story->started, "ending", story->ending, "excused",
			 (json_int_t)story->timeline.excused, "processes_omitted",
			 (json_int_t)story->processes.left_out, "events_omitted",
			 (json_int_t)story->timeline.left_out, "caveats", json_of_texts(&caveats));
}

static json_t *json_of_finding(const struct findings *findings, enum finding_kind kind)
{
	const struct finding *finding = &findings->of[kind];
	scoped_free char *title = finding_title(findings, kind);
	json_t *cases = json_array();

	vector_for_each(each, &finding->cases)
		json_array_append_new(
			cases, json_pack("{sI ss so so*}", "line", (json_int_t)each->line, "object",
					 each->object, "chain", json_of_texts(&each->chain),
					 "process", unless_zero((json_int_t)each->process)));
	return json_pack("{ss ss so sI}", "kind", finding_name(kind), "title", title, "cases",
			 cases, "cases_omitted", (json_int_t)finding->left_out);
}

static json_t *json_of_process(const struct process *process)
{
	const struct program *own = &process->own;

	return json_pack(
		"{sI so* sI ss* ss* ss* so* so* so* so*}", "id", (json_int_t)process->number,
		"parent", unless_zero(process->parent ? (json_int_t)process->parent->number : 0),
		"pid", process->pid, "command", own->command, "path", own->path, "script",
		own->script && *own->script ? own->script : NULL, "dropped",
		own->is_dropped ? json_true() : NULL, "status",
		process->has_ended && !process->signal ? json_integer(process->status) : NULL,
		"signal", unless_zero(process->signal), "changes",
		unless_zero((json_int_t)process->changes));
}

static json_t *json_of_moment(const struct moment *moment)
{
	return json_pack("{sI sI so* so* ss ss so* ss* ss*}", "line", (json_int_t)moment->line,
			 "ms", (json_int_t)moment->time, "pid", unless_zero(moment->pid), "process",
			 unless_zero((json_int_t)moment->process), "class",
			 event_class_name(moment->class), "text", moment->text, "count",
			 unless_zero(moment->count > 1 ? moment->count : 0), "finding",
			 finding_name(moment->finding), "excuse", moment->excuse);
}

void show_json(const struct story *story, FILE *out)
{
	size_t written = 0;

	fputs("{\"version\":1,\n\"log\":", out);
	put_value(json_of_log(story), out);
	fputs(",\n\"findings\":[", out);
	for (enum finding_kind kind = 0; kind < FINDING_KINDS; kind++) {
		if (story->findings.of[kind].cases.count > 0)
			put_element(json_of_finding(&story->findings, kind), written++ == 0, out);
	}
	fputs("],\n\"processes\":[", out);
	vector_for_each(process, &story->processes.listed)
		put_element(json_of_process(*process), (*process)->number == 1, out);
	fputs("],\n\"events\":[", out);
	vector_for_each(moment, &story->timeline.moments)
		put_element(json_of_moment(moment), moment == story->timeline.moments.items, out);
	fputs("]}\n", out);
}
