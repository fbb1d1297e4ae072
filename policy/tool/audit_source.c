#include "policy/tool/audit_source.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/scoped.h"
#include "base/sha256.h"
#include "base/text.h"
#include "base/wire.h"

#define HASH_OPENS ",\"hash\":\""
#define HASH_CLOSES "\"}\n"

enum {
	KNOWN_VERSION = 1,
	TAIL_BYTES = sizeof(HASH_OPENS HASH_CLOSES) - 1 + sizeof(struct sha256_text) - 1,
	/* A command line and a policy of the largest sizes fit, with all their bytes escaped. */
	LONGEST_LINE = 24 << 20,
	/* A parsed value takes a hundred times its text, if that is as short as "{}". */
	MOST_PUNCTUATION = 200000,
};

struct reading {
	uint64_t lines;
	bool is_in_run;
	struct sha256_text last; /* empty before the first line */
	void (*take)(void *self, const char *event, json_t *fields);
	void *self;
};

const char *audit_text(const json_t *fields, const char *key)
{
	const char *text = json_string_value(json_object_get(fields, key));

	return text ? text : "";
}

/* Returns false at the end. A line that is too long comes without its newline. */
static bool read_line(FILE *file, struct wire_writer *line)
{
	int byte = 0;

	for (line->size = 0; byte != '\n' && line->size < LONGEST_LINE && !line->failed &&
			     (byte = getc_unlocked(file)) != EOF;)
		wire_put_u8(line, (uint8_t)byte);
	must_have(line->failed ? NULL : line);
	return line->size > 0;
}

static bool has_too_many_values(const char *line, size_t size)
{
	size_t count = 0;
	bool is_quoted = false;

	for (size_t i = 0; i < size; i++) {
		if (line[i] == '\\')
			i++;
		else if (line[i] == '"')
			is_quoted = !is_quoted;
		else if (!is_quoted)
			count += line[i] == ',' || line[i] == '[' || line[i] == '{';
	}
	return count > MOST_PUNCTUATION;
}

static bool follows_chain(struct reading *reading, const char *line, size_t size)
{
	if (size < TAIL_BYTES)
		return false;

	const struct sha256 digest =
		sha256_of(reading->last.text, strlen(reading->last.text), line, size - TAIL_BYTES);

	reading->last = sha256_format(&digest);

	scoped_free char *tail = text_format(HASH_OPENS "%s" HASH_CLOSES, reading->last.text);

	return memcmp(line + size - TAIL_BYTES, tail, TAIL_BYTES) == 0;
}

/* Returns what is wrong with the line, or NULL. */
static const char *take_line(struct reading *reading, const char *line, size_t size)
{
	if (size == LONGEST_LINE || has_too_many_values(line, size))
		return "is too large";
	if (line[size - 1] != '\n')
		return "is cut short";

	json_auto_t *fields = json_loadb(line, size, 0, NULL);
	const char *event = audit_text(fields, "event");

	if (json_integer_value(json_object_get(fields, "version")) > KNOWN_VERSION)
		return "is of a newer format, which needs a newer cordon";
	if (!*event)
		return "is no line of an audit log";
	if (!follows_chain(reading, line, size) ||
	    json_integer_value(json_object_get(fields, "line")) != (json_int_t)reading->lines)
		return "breaks the chain, so the log was edited";
	if (!reading->is_in_run && !text_equal(event, "start"))
		return "belongs to no run";
	reading->is_in_run = !text_equal(event, "exit");
	reading->take(reading->self, event, fields);
	return NULL;
}

static int read_lines(FILE *file, const char *path, struct reading *reading,
		      struct problem *problem)
{
	scoped_writer line = {0};

	while (read_line(file, &line)) {
		reading->lines++;

		const char *fault = take_line(reading, (const char *)line.data, line.size);

		if (fault)
			return problem_set(problem, -EBADMSG,
					   "%s: line %ju %s; name a log as --audit wrote it", path,
					   (uintmax_t)reading->lines, fault);
	}
	if (ferror(file))
		return problem_set(problem, -EIO,
				   "cannot read --from '%s': %s; name the file of a run's --audit",
				   path, strerror(errno));
	if (reading->lines == 0)
		return problem_set(problem, -ENODATA, "%s is empty; first run the job with --audit",
				   path);
	if (reading->is_in_run)
		return problem_set(problem, -EBADMSG,
				   "%s: the last run has no exit, so the log may lack what it did; "
				   "stop the sandbox, or run the job again",
				   path);
	return 0;
}

int audit_source_read(const char *path, void (*take)(void *self, const char *event, json_t *fields),
		      void *self, struct problem *problem)
{
	int err = sha256_load(problem);

	if (err < 0)
		return err;

	FILE *file = fopen(path, "re");

	if (!file)
		return problem_set(problem, -errno,
				   "cannot open --from '%s': %s; name the file of a run's --audit",
				   path, strerror(errno));
	err = read_lines(file, path, &(struct reading){.take = take, .self = self}, problem);
	fclose(file);
	return err;
}
