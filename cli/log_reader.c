#include "cli/log_reader.h"

#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/fields.h"

enum {
	/* A parsed value takes a hundred times its text, if that is as short as "{}". */
	MOST_VALUES = 200000
};

/* The next bytes, up to and with a newline. Returns how many they are, or 0 at the end. */
static size_t read_piece(struct log_reader *reader, const char **piece)
{
	if (reader->block_used == reader->block_size) {
		const long size = checked(TEMP_FAILURE_RETRY(
			read(reader->file.raw, reader->block, sizeof(reader->block))));

		reader->error = size < 0 ? (int)size : 0;
		reader->block_size = size < 0 ? 0 : (size_t)size;
		reader->block_used = 0;
	}
	*piece = reader->block + reader->block_used;

	const size_t left = reader->block_size - reader->block_used;
	const char *newline = memchr(*piece, '\n', left);
	const size_t size = newline ? (size_t)(newline + 1 - *piece) : left;

	reader->block_used += size;
	return size;
}

/* Only the start of a line that is too long is read. The next call skips its rest. */
static bool read_line(struct log_reader *reader)
{
	const char *piece;
	size_t size;

	reader->line.size = 0;
	while ((size = read_piece(reader, &piece)) > 0) {
		const bool ends = piece[size - 1] == '\n';

		if (reader->is_in_long_line) {
			reader->is_in_long_line = !ends;
			continue;
		}
		wire_put_raw(&reader->line, piece, size);
		must_have(reader->line.failed ? NULL : reader);
		reader->is_in_long_line = !ends && reader->line.size > AUDIT_LONGEST_LINE;
		if (ends || reader->is_in_long_line)
			break;
	}
	return reader->line.size > 0 && reader->error == 0;
}

static bool has_too_many_values(const char *line, size_t size)
{
	size_t count = 0;
	bool is_quoted = false;

	for (size_t i = 0; i < size && size > MOST_VALUES; i++) {
		if (line[i] == '\\')
			i++;
		else if (line[i] == '"')
			is_quoted = !is_quoted;
		else if (!is_quoted)
			count += line[i] == ',' || line[i] == '[' || line[i] == '{';
	}
	return count > MOST_VALUES;
}

/* Each of the next three returns what is wrong with the line, or NULL. */
static const char *parse(struct log_reader *reader, const char *line, size_t size)
{
	if (size > AUDIT_LONGEST_LINE || has_too_many_values(line, size))
		return "is larger than any line of an audit log";
	if (line[size - 1] != '\n')
		return "is cut short";

	json_auto_t *fields = json_loadb(line, size, 0, NULL);

	if (field_number(fields, "version") > AUDIT_VERSION)
		return "is of a newer format; upgrade cordon";
	if (!*field_text(fields, "event") || !audit_hash_in(line, size - 1))
		return "was edited, or is no line of an audit log";
	reader->fields = json_incref(fields);
	return NULL;
}

static const char *follow_chain(struct log_reader *reader, const char *line, size_t size)
{
	const char *hash = audit_hash_in(line, size - 1);

	if (field_number(reader->fields, "line") != (json_int_t)reader->lines)
		return "has another number, so a line was dropped, added or moved there";
	reader->last = audit_hash_after(&reader->last, line,
					(size_t)(hash - line) - strlen(AUDIT_HASH_OPENS));
	if (memcmp(reader->last.text, hash, AUDIT_HASH_DIGITS) != 0)
		return "was edited: it does not match its hash";
	reader->has_expected |= reader->expected && text_equal(reader->last.text, reader->expected);
	return NULL;
}

static const char *follow_runs(struct log_reader *reader)
{
	if (field_is(reader->fields, "event", "start")) {
		reader->unfinished = reader->unfinished ?: reader->open_since;
		reader->open_since = reader->lines;
		reader->runs++;
	} else if (!reader->open_since) {
		return "belongs to no run";
	} else if (field_is(reader->fields, "event", "exit")) {
		if (field_is(reader->fields, "cause", "unfinished"))
			reader->killed = reader->open_since;
		reader->open_since = 0;
	}
	return NULL;
}

static void note_fault(struct log_reader *reader, const char *fault)
{
	if (fault && !reader->fault) {
		reader->fault = fault;
		reader->fault_line = reader->lines;
	}
}

bool log_reader_next(struct log_reader *reader)
{
	json_decref(reader->fields);
	reader->fields = NULL;
	if (!read_line(reader))
		return false;

	const char *line = (const char *)reader->line.data;

	reader->lines++;
	note_fault(reader, parse(reader, line, reader->line.size));
	if (!reader->fault)
		note_fault(reader, follow_chain(reader, line, reader->line.size));
	if (reader->fields)
		note_fault(reader, follow_runs(reader));
	return true;
}

char *log_reader_flaw(const struct log_reader *reader)
{
	if (reader->lines == 0)
		return text_copy("the file is empty");
	if (reader->fault)
		return text_format("line %ju %s", (uintmax_t)reader->fault_line, reader->fault);
	if (reader->open_since || reader->unfinished)
		return text_format("the run that starts at line %ju has no exit: it was cut off or "
				   "killed, or still runs",
				   (uintmax_t)(reader->unfinished ?: reader->open_since));
	if (reader->expected && !text_equal(reader->last.text, reader->expected))
		return text_format("the log does not end with the expected hash: %s",
				   reader->has_expected ? "more lines follow that one"
							: "it was cut after a run, or rewritten");
	return NULL;
}

void log_reader_free(struct log_reader *reader)
{
	json_decref(reader->fields);
	wire_writer_free(&reader->line);
}
