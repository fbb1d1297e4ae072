#include "launcher/evidence/steps.h"

#include <string.h>
#include <sys/param.h>

#include "base/deadline.h"
#include "base/scoped.h"
#include "cli/json.h"
#include "cli/masking/masking.h"
#include "launcher/evidence/report.h"

/* The report is written anew for each step, so it has to stay small. */
enum {
	MOST_STEPS = 1000,
	COMMAND_BYTES = 4096,
};

static const char *const kind_names[] = {
	[STEP_OF_RUN] = "run",
	[STEP_OF_DETACH] = "detached",
	[STEP_OF_EXEC] = "exec",
};

void steps_continue_job(struct outcome *outcome)
{
	json_auto_t *earlier = outcome->job ? report_file_read(&outcome->report) : NULL;
	const char *job = json_string_value(json_object_get(earlier, "job"));
	json_t *steps = json_object_get(earlier, "steps");

	if (!job || !text_equal(job, outcome->job) || !json_is_array(steps))
		return;
	outcome->steps = json_incref(steps);
	outcome->steps_omitted =
		(uint64_t)json_integer_value(json_object_get(earlier, "steps_omitted"));
}

/* Returns whether it was cut. */
static bool add_words(json_t *list, char *const *command)
{
	for (size_t room = COMMAND_BYTES; *command; command++) {
		scoped_free char *word = mask_text(*command);
		const size_t length = strlen(word);

		if (length >= room)
			word[room] = '\0';
		json_array_append_new(list, json_of_identifier(word));
		if (length >= room)
			return length > room || command[1];
		room -= length + 1;
	}
	return false;
}

struct step step_begin(struct outcome *outcome, enum step_kind kind, char *const *command)
{
	json_t *words = must_have(json_array());
	const bool is_cut = add_words(words, command);
	json_t *fields =
		must_have(json_pack("{s:s, s:o, s:b, s:n, s:s, s:n, s:n}", "kind", kind_names[kind],
				    "command", words, "command_cut", is_cut, "exit_status", "cause",
				    report_cause(&(struct outcome){.cause = CAUSE_UNFINISHED}),
				    "elapsed_seconds", "denials"));
	/* Only a report and a job's summary show the earlier ones. */
	const size_t most = outcome->report.is_open || outcome->job ? MOST_STEPS : 1;

	if (!outcome->steps)
		outcome->steps = must_have(json_array());
	for (; json_array_size(outcome->steps) >= most; outcome->steps_omitted++)
		json_array_remove(outcome->steps, 0);
	json_array_append(outcome->steps, fields);
	outcome->own_steps++;
	report_write_unfinished(outcome);
	return (struct step){fields, kind, clock_now(), outcome->denial_count};
}

void step_end(struct outcome *outcome, const struct step *step, int exit_status, const char *cause)
{
	json_object_update_new(
		step->fields,
		json_pack("{s:i, s:s, s:f, s:I}", "exit_status", exit_status, "cause", cause,
			  "elapsed_seconds", (double)(clock_now() - step->began) / 1000, "denials",
			  (json_int_t)(outcome->denial_count - step->denials_before)));
	/* The run's own end is the log's `exit`, and the final report follows it. */
	if (step->kind == STEP_OF_RUN)
		return;
	audit_write(&outcome->audit, "step", json_copy(step->fields));
	report_write_unfinished(outcome);
}

static const char *text_of(const json_t *step, const char *field)
{
	return json_string_value(json_object_get(step, field));
}

static char *describe(const json_t *step)
{
	const json_t *words = json_object_get(step, "command");
	scoped_writer line = {0};

	wire_print(&line, "status %d (%s) after %.1f s:",
		   (int)json_integer_value(json_object_get(step, "exit_status")),
		   text_of(step, "cause"),
		   json_real_value(json_object_get(step, "elapsed_seconds")));
	for (size_t i = 0; i < json_array_size(words); i++)
		wire_print(&line, " %s", json_string_value(json_array_get(words, i)));
	return must_have(strndup(must_have(line.data), line.size));
}

void steps_describe_jobs(const struct outcome *outcome, size_t most, struct text_list *out)
{
	const size_t count = json_array_size(outcome->steps);

	for (size_t i = count - MIN(MIN(outcome->own_steps, most), count); i < count; i++) {
		const json_t *step = json_array_get(outcome->steps, i);

		if (!text_equal(text_of(step, "kind"), kind_names[STEP_OF_RUN]))
			text_list_add(out, describe(step));
	}
}

void step_free(struct step *step)
{
	json_decref(step->fields);
	*step = (struct step){0};
}
