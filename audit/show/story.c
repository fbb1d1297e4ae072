#include "audit/show/story.h"

#include <limits.h>
#include <string.h>

#include "audit/log/shown.h"
#include "audit/show/sentence.h"
#include "cli/fields.h"

enum {
	LONGEST_HEADING = 300,
	LONGEST_TIME = 32,
};

static void begin_run(struct story *story, const json_t *fields)
{
	const json_t *command = json_object_get(fields, "command");
	const char *first = json_array_size(command) ? field_word(command, 0) : "--detach";

	rules_end_run(&story->memory, &story->findings, story->reader.lines);
	if (!field_is(fields, "sandbox", story->sandbox))
		rules_end_sandbox(&story->memory);
	if (story->last_line)
		findings_free(&story->findings);
	text_replace(&story->target, must_have(strndup(field_text(fields, "target"), PATH_MAX)));
	text_replace(&story->sandbox, must_have(strndup(field_text(fields, "sandbox"), NAME_MAX)));
	text_replace(&story->command, shown_command(first, command, LONGEST_HEADING));
	text_replace(&story->started, shown_text(field_text(fields, "time"), LONGEST_TIME));
	text_replace(&story->ending, NULL);
}

/* With no process, an event may still have a program's name or a process id. */
static void add_case(struct story *story, const struct deed *deed, const struct verdict *verdict)
{
	const json_int_t pid = field_number(deed->fields, "pid");
	const char *program = field_text(deed->fields, "program");
	scoped_free char *number = pid ? text_format("pid:%lld", pid) : text_copy("");

	findings_add(&story->findings, verdict, deed->line, deed->process,
		     *program ? program : number);
}

static void take(struct story *story, const json_t *fields)
{
	const char *event = field_text(fields, "event");

	if (text_equal(event, "start"))
		begin_run(story, fields);
	if (text_equal(event, "exit"))
		text_replace(&story->ending, sentence_of_ending(fields));
	story->is_old |= text_equal(event, "exec") && !json_object_get(fields, "dropped");

	struct process *process = processes_follow(&story->processes, fields, story->target);
	const struct deed deed = {event,
				  fields,
				  story->reader.lines,
				  process,
				  process ? process->program : NULL,
				  story->target};
	const struct verdict verdict = rules_judge(&story->memory, &deed);

	if (verdict.kind)
		add_case(story, &deed, &verdict);
	if (!story->last_line)
		timeline_add(&story->timeline, &deed, &verdict);
}

static void finish(struct story *story)
{
	const struct log_reader *reader = &story->reader;

	rules_end_run(&story->memory, &story->findings, reader->lines);
	story->flaw = log_reader_flaw(reader);
	if (story->flaw) {
		const struct verdict verdict = {FINDING_INCOMPLETE,
						reader->fault ? "the log's chain is broken"
							      : "the log does not end as it should",
						.object = story->flaw};

		findings_add(&story->findings, &verdict, reader->fault_line ?: reader->lines, NULL,
			     "");
	}
	vector_for_each(each, &story->findings.of[FINDING_VANISHED_PROGRAM].cases) {
		struct moment *moment = timeline_find(&story->timeline, each->line);

		if (moment)
			moment->finding = FINDING_VANISHED_PROGRAM;
	}
}

int story_read(struct story *story, const char *path, struct problem *problem)
{
	struct log_reader *reader = &story->reader;

	story->name = shown_text(path, LONGEST_HEADING);
	story->command = text_copy("?");
	story->started = text_copy("?");
	story->target = text_copy("");
	story->sandbox = text_copy("");
	story->memory.processes = &story->processes;
	story->processes.by_pid.seed = story->timeline.connections.seed = unforeseen_seed();
	while ((!story->last_line || reader->lines < story->last_line) && log_reader_next(reader)) {
		if (reader->fields)
			take(story, reader->fields);
		else if (reader->lines == 1)
			return problem_set(problem, -EBADMSG,
					   "cannot show '%s', which must be the file of a run's "
					   "--audit: line 1 %s",
					   path, reader->fault);
	}
	if (reader->error < 0)
		return problem_set(problem, reader->error,
				   "cannot read '%s': %s; name the file of a run's --audit", path,
				   strerror(-reader->error));
	if (reader->lines == 0)
		return problem_set(problem, -ENODATA,
				   "'%s' is empty; first run a command with --audit", path);
	finish(story);
	return 0;
}

void story_caveats(const struct story *story, struct text_list *caveats)
{
	if (story->is_old)
		text_list_add(caveats,
			      text_copy("An older cordon wrote this, which logged no forks, "
					"look-ups or attempts on credentials."));
	if (story->processes.left_out > 0 || story->timeline.left_out > 0)
		text_list_add(
			caveats,
			text_format("Too large to list whole: %ju processes and %ju events were "
				    "judged, but are left out.",
				    (uintmax_t)story->processes.left_out,
				    (uintmax_t)story->timeline.left_out));
}

void story_free(struct story *story)
{
	if (story->memory.processes)
		rules_end_run(&story->memory, &story->findings, 0);
	rules_end_sandbox(&story->memory);
	findings_free(&story->findings);
	timeline_free(&story->timeline);
	processes_free(&story->processes);
	log_reader_free(&story->reader);
	free(story->name);
	free(story->command);
	free(story->started);
	free(story->ending);
	free(story->flaw);
	free(story->target);
	free(story->sandbox);
}
