/* The tools that go over a tree of files. */
#include <string.h>

#include "base/escape.h"
#include "mcp/tools/file_answer.h"
#include "protocol/file_tools.h"

/* clang-format off */
#define TREE_FIELDS \
	{"path", FIELD_TEXT, .description = "Where to look; the project by default."}, \
	{"glob", FIELD_TEXT, \
	 .description = "Only the files that match, such as *.c or src/**/*.{ts,tsx}. " \
			"With a slash it starts at 'path' or the project; without, it is a name. " \
			"A directory stands for all in it, and a leading ! negates."}, \
	{"include_ignored", FIELD_BOOLEAN, \
	 .description = "Also look at what .gitignore names, and in .git."}

#define NOTES_FIELD {"notes", FIELD_WORDS, true, .description = "What was left out, and why."}
/* clang-format on */

/* Its path and text are escaped, and cannot pass for a further line. */
struct record {
	enum file_record_kind kind;
	char *path;
	json_int_t number;
	char *text;
};

/* Returns the record as an object, and adds its line to `text`. */
typedef json_t *record_writer(const struct call *call, const struct record *record,
			      struct wire_writer *text);

static void put_tree_request(struct wire_writer *request, const struct call *call)
{
	wire_put_string(request, call_text(call, "glob", ""));
	wire_put_u32(request, (call_flag(call, "include_ignored") ? FILE_INCLUDE_IGNORED : 0) |
				      (call_flag(call, "ignore_case") ? FILE_IGNORE_CASE : 0) |
				      (call_flag(call, "literal") ? FILE_LITERAL : 0) |
				      (call_flag(call, "names_only") ? FILE_NAMES_ONLY : 0));
}

/* Code keeps its tabs and backslashes, so that it can be given to edit_file. */
static char *escape_line(const char *bytes, size_t size)
{
	scoped_free char *text = escape_lines(bytes, size);

	return strchr(text, '\n') ? escape_text(text) : move_pointer(&text);
}

static struct record get_record(struct wire_reader *answer)
{
	struct record record = {.kind = wire_get_u8(answer)};
	const char *path = wire_get_string(answer);
	size_t size = 0;

	record.path = escape_line(path, strlen(path));
	record.number = (json_int_t)(wire_get_u64(answer) & LARGEST_INTEGER);

	const char *text = wire_get_bytes(answer, &size);

	record.text = escape_line(text, answer->failed ? 0 : size);
	return record;
}

static json_t *read_records(const struct call *call, struct wire_reader *answer,
			    record_writer *write, const char *plural)
{
	scoped_writer text = {0};
	json_t *records = json_array();
	json_t *notes = json_array();

	while (answer->left > 0 && !answer->failed) {
		const struct record record = get_record(answer);

		if (record.kind == RECORD_NOTE)
			json_array_append_new(notes,
					      json_sprintf("%s%s%s", record.path,
							   *record.path ? ": " : "", record.text));
		else
			json_array_append_new(records, write(call, &record, &text));
		free(record.path);
		free(record.text);
	}
	if (text.size == 0)
		wire_print(&text, "no %s\n", plural);
	for (size_t i = 0; i < json_array_size(notes); i++)
		wire_print(&text, "[%s]\n", json_string_value(json_array_get(notes, i)));
	must_have(text.failed ? NULL : &text);
	return result_add_fields(result_of(text_format("%.*s", (int)text.size, text.data), false),
				 json_pack("{s:o, s:o}", plural, records, "notes", notes));
}

static json_t *begin_list(struct call *call)
{
	const json_int_t usual_depth = call_text(call, "glob", NULL) ? PATH_MAX : 1;
	scoped_writer request = {0};

	put_tree_request(&request, call);
	wire_put_u32(&request, (uint32_t)call_integer(call, "depth", usual_depth));
	return file_ask(call, "list", &request);
}

static json_t *write_entry(UNUSED const struct call *call, const struct record *record,
			   struct wire_writer *text)
{
	const char *path = record->path;

	if (record->kind == RECORD_FILE) {
		wire_print(text, "%s\n", path);
		return json_pack("{s:s, s:s, s:I}", "path", path, "type", "file", "size",
				 record->number);
	}
	if (record->kind == RECORD_LINK) {
		wire_print(text, "%s -> %s\n", path, record->text);
		return json_pack("{s:s, s:s, s:s}", "path", path, "type", "link", "target",
				 record->text);
	}
	if (record->kind == RECORD_DIRECTORY || record->kind == RECORD_IGNORED_DIRECTORY) {
		const bool is_ignored = record->kind == RECORD_IGNORED_DIRECTORY;

		wire_print(text, "%s/%s\n", path, is_ignored ? " (ignored)" : "");
		return json_pack("{s:s, s:s, s:o*}", "path", path, "type", "directory", "ignored",
				 is_ignored ? json_true() : NULL);
	}
	wire_print(text, "%s (special)\n", path);
	return json_pack("{s:s, s:s}", "path", path, "type", "special");
}

static json_t *read_entries(const struct call *call, struct wire_reader *answer)
{
	return read_records(call, answer, write_entry, "entries");
}

static json_t *result_of_list(struct call *call)
{
	return file_result(call, "list", read_entries);
}

static const struct field entry_fields[] = {
	{"path", FIELD_TEXT, .is_required = true},
	{"type", FIELD_TEXT, true, .description = "file, directory, link or special."},
	{"size", FIELD_INTEGER, .description = "Of a file."},
	{"target", FIELD_TEXT, .description = "Of a link."},
	{"ignored", FIELD_BOOLEAN, .description = "For a directory that is therefore not entered."},
	{0}};

const struct tool list_files_tool = {
	.name = "list_files",
	.title = "List or find files",
	.description = "Lists a directory of the sandbox, or with 'glob' finds files by name. It "
		       "enters no link, and no directory that .gitignore names.",
	.kind = TOOL_READS,
	.arguments = (const struct field[]){TREE_FIELDS,
					    {"depth", FIELD_INTEGER,
					     .description = "Levels to list: 1 by default, or all "
							    "with 'glob'.",
					     .least = 1, .most = PATH_MAX},
					    {0}},
	.results = (const struct field[]){{"entries", FIELD_RECORDS, true, .members = entry_fields},
					  NOTES_FIELD,
					  {0}},
	.begin = begin_list,
	.result = result_of_list,
};

static json_t *begin_search(struct call *call)
{
	scoped_writer request = {0};

	put_tree_request(&request, call);
	wire_put_u32(&request, (uint32_t)call_integer(call, "context", 0));
	wire_put_string(&request, call_text(call, "pattern", ""));
	return file_ask(call, "search", &request);
}

/* As grep prints it. */
static json_t *write_match(const struct call *call, const struct record *record,
			   struct wire_writer *text)
{
	const bool is_context = record->kind == RECORD_CONTEXT;
	const char separator = is_context ? '-' : ':';

	if (call_flag(call, "names_only")) {
		wire_print(text, "%s\n", record->path);
		return json_pack("{s:s}", "path", record->path);
	}
	wire_print(text, "%s%c%lld%c%s\n", record->path, separator, record->number, separator,
		   record->text);
	return json_pack("{s:s, s:I, s:s, s:o*}", "path", record->path, "line", record->number,
			 "text", record->text, "context", is_context ? json_true() : NULL);
}

static json_t *read_matches(const struct call *call, struct wire_reader *answer)
{
	return read_records(call, answer, write_match, "matches");
}

static json_t *result_of_search(struct call *call)
{
	return file_result(call, "search", read_matches);
}

static const struct field match_fields[] = {
	{"path", FIELD_TEXT, .is_required = true},
	{"line", FIELD_INTEGER, .description = "From 1."},
	{"text", FIELD_TEXT, .description = "The line, or a part of a long one."},
	{"context", FIELD_BOOLEAN, .description = "For a line that is only near a match."},
	{0}};

const struct tool search_files_tool = {
	.name = "search_files",
	.title = "Search in files",
	.description =
		"Finds the lines that match a regular expression, in a file or a tree of the "
		"sandbox. It passes over links, binary files and what .gitignore names.",
	.kind = TOOL_READS,
	.arguments =
		(const struct field[]){
			{"pattern", FIELD_TEXT, true,
			 .description =
				 "In Perl's syntax. It is matched against one line at a time."},
			TREE_FIELDS,
			{"literal", FIELD_BOOLEAN, .description = "The pattern is plain text."},
			{"ignore_case", FIELD_BOOLEAN,
			 .description = "Capitals make no difference."},
			{"context", FIELD_INTEGER,
			 .description = "Lines to show before and after each match.",
			 .most = FILE_MOST_CONTEXT},
			{"names_only", FIELD_BOOLEAN,
			 .description = "List the files, and no lines."},
			{0}},
	.results = (const struct field[]){{"matches", FIELD_RECORDS, true, .members = match_fields},
					  NOTES_FIELD,
					  {0}},
	.begin = begin_search,
	.result = result_of_search,
};
