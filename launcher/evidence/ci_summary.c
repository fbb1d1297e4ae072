#include "launcher/evidence/ci_summary.h"

#include <ctype.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/escape.h"
#include "base/scoped.h"
#include "cli/helper.h"
#include "cli/masking/masking.h"
#include "cli/say.h"
#include "launcher/evidence/report.h"
#include "launcher/evidence/steps.h"
#include "state/review_client.h"

/* GitHub drops a summary of over 1 MiB. */
enum {
	MOST_ITEMS = 50,
	LONGEST_TEXT = 200,
};

/* Nothing is markup inside a code span, and nothing that could end one is left. */
static void put_code(struct wire_writer *out, const char *unmasked)
{
	scoped_free char *text = mask_text(unmasked);
	scoped_free char *start =
		text_format("%.*s%s", LONGEST_TEXT, text, strlen(text) > LONGEST_TEXT ? "..." : "");
	scoped_free char *escaped = escape_text(*start ? start : " ");

	wire_put_u8(out, '`');
	for (const char *at = escaped; *at; at++)
		wire_print(out, strchr("`<[|", *at) ? "\\x%02x" : "%c", *at);
	wire_put_u8(out, '`');
}

static void put_rest(struct wire_writer *out, uint64_t count)
{
	if (count > MOST_ITEMS)
		wire_print(out, "- and %ju more\n", (uintmax_t)(count - MOST_ITEMS));
	else if (count == 0)
		wire_print(out, "None.\n");
}

static void put_list(struct wire_writer *out, const char *title, const struct text_list *items)
{
	wire_print(out, "\n**%s**\n\n", title);
	for (size_t i = 0; i < items->count && i < MOST_ITEMS; i++) {
		wire_print(out, "- ");
		put_code(out, items->items[i]);
		wire_print(out, "\n");
	}
	put_rest(out, items->count);
}

static void put_denials(struct wire_writer *out, const struct outcome *outcome)
{
	wire_print(out, "\n**Denials**\n\n");
	for (size_t i = 0; i < outcome->denial_count && i < MOST_ITEMS; i++) {
		const struct denial *denial = &outcome->denials[i];

		wire_print(out, "- ");
		put_code(out, denial->program);
		wire_print(out, " was refused ");
		put_code(out, denial->object);
		if (denial->remedy) {
			wire_print(out, "; allow it with ");
			put_code(out, denial->remedy);
		}
		wire_print(out, "\n");
	}
	put_rest(out, outcome->denial_count);
}

/* The latest, of those that have no summary of their own. */
static void put_steps(struct wire_writer *out, const struct outcome *outcome)
{
	scoped_list lines = {0};

	steps_describe_jobs(outcome, MOST_ITEMS, &lines);
	if (lines.count > 0)
		put_list(out, "Steps", &lines);
}

/* A title has no text of a guest's. But its sender has read such text, so it is not trusted. */
static void put_finding(struct wire_writer *out, struct wire_reader *answer)
{
	const char *title = wire_get_string(answer);
	scoped_free char *const *texts = wire_get_list(answer);
	const uint64_t cases = wire_get_u64(answer);

	wire_print(out, "- **");
	for (; *title; title++)
		wire_put_u8(out,
			    isalnum((uint8_t)*title) || strchr(" ,.:'-", *title) ? *title : '?');
	wire_print(out, cases > 1 ? "** (%ju cases)\n" : "**\n", (uintmax_t)cases);
	for (char *const *pair = texts; pair && pair[0] && pair[1]; pair += 2) {
		wire_print(out, "  - ");
		put_code(out, pair[0]);
		if (*pair[1]) {
			wire_print(out, " by ");
			put_code(out, pair[1]);
		}
		wire_print(out, "\n");
	}
}

static void put_findings(struct wire_writer *out, const char *log, uint64_t last_line)
{
	scoped_free char *line = text_format("%ju", (uintmax_t)last_line);
	scoped_writer answer = {0};
	struct problem problem = {0};
	struct stat status;

	if (stat(log, &status) < 0 || !S_ISREG(status.st_mode))
		problem_set(&problem, -ESPIPE, "the audit log is not a regular file");
	else
		helper_ask((char *[]){"audit", AUDIT_FINDINGS, (char *)log, line, NULL}, &answer,
			   &problem);
	wire_print(out, "\n**Findings**\n\n");
	if (problem.text[0]) {
		wire_print(out, "Not known: ");
		put_code(out, problem.text);
		wire_print(out, "\n");
		return;
	}
	for (struct wire_reader in = {answer.data, answer.size, false}; in.left && !in.failed;)
		put_finding(out, &in);
	if (answer.size == 0)
		wire_print(out, "None.\n");
}

static void put_summary(struct wire_writer *out, const struct outcome *outcome,
			char *const *command, const char *log)
{
	scoped_free char *changes =
		outcome->changes ? summary_describe(outcome->changes)
				 : text_copy(outcome->target_changed ? "discarded" : "none");

	wire_print(out, "\n### cordon: ");
	put_code(out, command[0] ? command[0] : "--detach");
	wire_print(
		out,
		"\n\nStatus %d (`%s`) after %.1f s, with %.1f s of CPU time and %ju MiB at most.\n",
		outcome_exit_status(outcome), report_cause(outcome),
		(double)outcome->elapsed / 1000, (double)outcome->usage.cpu_time / 1000,
		(uintmax_t)(outcome->usage.peak_memory >> 20));
	if (log && outcome->audit.written > 0)
		put_findings(out, log, outcome->audit.lines);
	put_steps(out, outcome);
	put_list(out, "Programs", &outcome->programs);
	put_list(out, "Hosts", &outcome->hosts);
	put_denials(out, outcome);
	wire_print(out, "\n**Changes:** %s.\n", changes);
	if (outcome->audit.written > 0)
		wire_print(out, "\n**Audit log:** %ju lines, ending in `%s`.\n",
			   (uintmax_t)outcome->audit.lines, outcome->audit.last.text);
}

void ci_write_summary(const struct outcome *outcome, char *const *command, const char *log)
{
	const char *path = getenv("GITHUB_STEP_SUMMARY");
	scoped_writer text = {0};
	scoped_fd file = HOST_FD_NONE;

	if (!path || !*path)
		return;
	put_summary(&text, outcome, command, log);

	int err = host_fd_open(path, O_WRONLY | O_CREAT | O_APPEND, &file);

	if (err == 0)
		err = host_fd_write_all(file, text.data, text.size);
	if (err < 0)
		say("cannot write the job summary '%s': %s", path, strerror(-err));
}
