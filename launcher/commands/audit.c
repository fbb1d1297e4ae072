/* `cordon audit verify`. */
#include <stdio.h>
#include <string.h>

#include "base/wire.h"
#include "cli/say.h"
#include "cli/status.h"
#include "launcher/commands/commands.h"
#include "launcher/evidence/audit_log.h"

enum {
	STATUS_BROKEN = 1
};

struct request {
	char *report;
	char *hash;
};

struct reading {
	const char *path;
	uint64_t lines;
	uint64_t runs;
	uint64_t open_since; /* the line of a start that has had no exit; or 0 */
	uint64_t unfinished; /* the first such, before the last run */
	struct sha256_text last;
	const char *expected;
	bool has_expected;
};

/* Returns its length with the newline, or 0 at the end. */
static size_t read_line(FILE *file, struct wire_writer *line)
{
	int byte = 0;

	for (line->size = 0; byte != '\n' && line->size <= AUDIT_LONGEST_LINE &&
			     (byte = getc_unlocked(file)) != EOF && !line->failed;)
		wire_put_u8(line, (uint8_t)byte);
	return line->size;
}

static const char *follow_runs(struct reading *reading, const char *event)
{
	if (text_equal(event, "start")) {
		reading->unfinished =
			reading->unfinished ? reading->unfinished : reading->open_since;
		reading->open_since = reading->lines;
		reading->runs++;
	} else if (!reading->open_since) {
		return "belongs to no run";
	} else if (text_equal(event, "exit")) {
		reading->open_since = 0;
	}
	return NULL;
}

/* Returns what is wrong with the line, or NULL. */
static const char *check_fields(struct reading *reading, json_t *fields, const char *line,
				size_t length)
{
	const char *event = json_string_value(json_object_get(fields, "event"));
	const json_t *cause = json_object_get(fields, "cause");

	if (json_integer_value(json_object_get(fields, "version")) > AUDIT_VERSION)
		return "is of a newer format; upgrade cordon";
	if (!event || !audit_hash_in(line, length))
		return "was edited, or is no line of an audit log";
	if (json_integer_value(json_object_get(fields, "line")) != (json_int_t)reading->lines)
		return "has another number, so a line was dropped, added or moved there";
	reading->last = audit_hash_of(line, length, &reading->last);
	if (memcmp(reading->last.text, audit_hash_in(line, length), strlen(reading->last.text)) !=
	    0)
		return "was edited: it does not match its hash";
	reading->has_expected |=
		reading->expected && text_equal(reading->last.text, reading->expected);
	if (text_equal(event, "exit") && json_is_string(cause) &&
	    text_equal(json_string_value(cause), "unfinished"))
		say("%s: the run that starts at line %ju was killed, so its last events may be "
		    "missing",
		    reading->path, (uintmax_t)reading->open_since);
	return follow_runs(reading, event);
}

/* Returns what is wrong with the line, or NULL. */
static const char *check_line(struct reading *reading, const char *line, size_t size)
{
	if (line[size - 1] != '\n')
		return "is cut short";

	json_t *fields = json_loadb(line, size, 0, NULL);
	const char *fault = check_fields(reading, fields, line, size - 1);

	json_decref(fields);
	return fault;
}

static int print_verdict(const struct reading *reading)
{
	if (reading->lines == 0)
		say("%s is empty", reading->path);
	else if (reading->open_since || reading->unfinished)
		say("%s: the run that starts at line %ju has no exit: its end was cut off, or "
		    "cordon was killed, or still runs",
		    reading->path,
		    (uintmax_t)(reading->unfinished ? reading->unfinished : reading->open_since));
	else if (reading->expected && !text_equal(reading->last.text, reading->expected))
		say("%s does not end with the expected hash: %s", reading->path,
		    reading->has_expected ? "more lines follow that one"
					  : "it was cut after a run, or rewritten");
	else
		return printf("intact: %ju lines, %ju run%s, last hash %s\n",
			      (uintmax_t)reading->lines, (uintmax_t)reading->runs,
			      reading->runs == 1 ? "" : "s", reading->last.text) < 0;
	return STATUS_BROKEN;
}

static int verify(FILE *file, struct reading *reading)
{
	scoped_writer line = {0};

	while (read_line(file, &line) > 0) {
		reading->lines++;

		const char *fault = check_line(reading, (const char *)line.data, line.size);

		if (fault) {
			say("%s: line %ju %s", reading->path, (uintmax_t)reading->lines, fault);
			return STATUS_BROKEN;
		}
	}
	if (!ferror(file))
		return print_verdict(reading);
	say("cannot read '%s': %s", reading->path, strerror(errno));
	return STATUS_FAILED;
}

static int take_hash_from_report(struct request *request, struct problem *problem)
{
	json_t *report = json_load_file(request->report, 0, NULL);
	const char *hash =
		json_string_value(json_object_get(json_object_get(report, "audit"), "hash"));

	text_replace(&request->hash, text_copy_optional(hash));
	json_decref(report);
	return request->hash
		       ? 0
		       : problem_set(
				 problem, -EINVAL,
				 "'%s' holds no hash; name the --report of a run that had --audit",
				 request->report);
}

static int run(struct request *request, const struct text_list *operands)
{
	struct problem problem = {0};
	FILE *file = NULL;

	if (operands->count != 2 || !text_equal(operands->items[0], "verify"))
		problem_set(&problem, -EINVAL, "the usage is: cordon audit %s",
			    audit_command.usage);
	else if (sha256_load(&problem) == 0 &&
		 (!request->report || take_hash_from_report(request, &problem) == 0) &&
		 !(file = fopen(operands->items[1], "re")))
		problem_set(&problem, -errno, "cannot open '%s': %s", operands->items[1],
			    strerror(errno));
	if (!file) {
		say("%s", problem.text);
		return STATUS_FAILED;
	}

	const int status = verify(
		file, &(struct reading){.path = operands->items[1], .expected = request->hash});

	fclose(file);
	return status;
}

static int audit_main(char **argv)
{
	struct request request = {0};
	scoped_list operands = {0};
	int status;

	if (command_parse_mixed(&audit_command, argv, &request, &operands, &status))
		status = run(&request, &operands);
	setting_free_all(audit_command.settings, &request);
	return status;
}

const struct command audit_command = {
	.name = "audit",
	.summary = "check that an audit log is whole",
	.main = audit_main,
	.usage = "verify FILE [--report FILE | --hash HEX]",
	.description =
		"Exits with 1 if a line was edited, dropped or cut. Whoever can write the log can "
		"also\n"
		"write a whole new chain, so keep the last hash elsewhere, and give it here.",
	.settings =
		(const struct setting[]){{"report", 0, SETTING_TEXT,
					  offsetof(struct request, report), "FILE",
					  "the last hash must be that of this report"},
					 {"hash", 0, SETTING_TEXT, offsetof(struct request, hash),
					  "HEX", "the last hash must be this"},
					 {0}},
};
