/* The tools that read and change one file. */
#include <string.h>

#include "base/escape.h"
#include "mcp/tools/file_answer.h"

/* clang-format off */
#define PATH_FIELD {"path", FIELD_TEXT, true, .description = "Absolute, or from the project or ~/."}
/* clang-format on */

static void put_argument(struct wire_writer *request, const struct call *call, const char *name)
{
	const struct wire_reader bytes = call_bytes(call, name);

	wire_put_bytes(request, bytes.next, bytes.left);
}

static json_t *begin_read(struct call *call)
{
	const json_int_t offset = call_integer(call, "offset", 0);
	const json_int_t line = call_integer(call, "line", 0);
	scoped_writer request = {0};

	if (offset > 0 && line > 0)
		return result_failure("read_file takes 'offset' or 'line', and not both");
	wire_put_u64(&request, (uint64_t)offset);
	wire_put_u64(&request, (uint64_t)line);
	wire_put_u64(&request, (uint64_t)call_integer(call, "lines", 0));
	return file_ask(call, "read", &request);
}

/* NULL if it is not text. It shortens `size` to end between characters, if more is to come. */
static char *exact_text(const char *bytes, size_t *size, bool goes_on)
{
	for (size_t cut = 0; cut <= (goes_on ? 3 : 0) && cut <= *size; cut++) {
		json_auto_t *text = json_stringn(bytes, *size - cut);

		if (text && !memchr(bytes, 0, *size) && (cut == 0 || cut < *size)) {
			*size -= cut;
			return text_copy(json_string_value(text));
		}
	}
	return NULL;
}

/* Text stays exactly as it is, so that it can be written back. */
static json_t *read_piece(UNUSED const struct call *call, struct wire_reader *answer)
{
	const uint64_t offset = wire_get_u64(answer);
	const bool goes_on = wire_get_u8(answer);
	size_t size = 0;
	const char *bytes = wire_get_bytes(answer, &size);

	if (answer->failed)
		return NULL;

	char *text = exact_text(bytes, &size, goes_on && size > 0 && bytes[size - 1] != '\n');
	json_t *result =
		text ? result_of(text, false)
		     : result_add_text(result_of(escape_lines(bytes, size), false),
				       text_copy("[not text: some bytes are shown as \\xNN]"));

	if (goes_on)
		result_add_text(result, text_format("[the file goes on at offset %ju]",
						    (uintmax_t)(offset + size)));
	return result;
}

static json_t *result_of_read(struct call *call)
{
	return file_result(call, "read", read_piece);
}

const struct tool read_file_tool = {
	.name = "read_file",
	.title = "Read a file",
	.description = "Reads up to 32 KiB of a file, as the sandbox sees it.",
	.kind = TOOL_READS,
	.arguments =
		(const struct field[]){
			PATH_FIELD,
			{"offset", FIELD_INTEGER, .description = "The byte to start at.",
			 .most = LARGEST_INTEGER},
			{"line", FIELD_INTEGER, .description = "Or the line to start at, from 1.",
			 .least = 1, .most = LARGEST_INTEGER},
			{"lines", FIELD_INTEGER, .description = "The most lines to read.",
			 .least = 1, .most = LARGEST_INTEGER},
			{0}},
	.begin = begin_read,
	.result = result_of_read,
};

static json_t *begin_write(struct call *call)
{
	scoped_writer request = {0};

	put_argument(&request, call, "content");
	return file_ask(call, "write", &request);
}

static json_t *read_written(const struct call *call, UNUSED struct wire_reader *answer)
{
	return result_of(text_format("wrote %zu bytes", call_bytes(call, "content").left), false);
}

static json_t *result_of_write(struct call *call)
{
	return file_result(call, "write", read_written);
}

const struct tool write_file_tool = {
	.name = "write_file",
	.title = "Write a file",
	.description = "Writes a file in the sandbox, and makes its directories. The real project "
		       "changes only when the operator applies the changes.",
	.kind = TOOL_CHANGES,
	.arguments = (const struct field[]){PATH_FIELD,
					    {"content", FIELD_BYTES, true,
					     .description = "All of the file."},
					    {0}},
	.begin = begin_write,
	.result = result_of_write,
};

static json_t *begin_edit(struct call *call)
{
	scoped_writer request = {0};

	put_argument(&request, call, "old_string");
	put_argument(&request, call, "new_string");
	wire_put_u8(&request, call_flag(call, "replace_all"));
	return file_ask(call, "edit", &request);
}

static json_t *read_edited(UNUSED const struct call *call, struct wire_reader *answer)
{
	const json_int_t count = (uint32_t)wire_get_u64(answer);
	const json_int_t line = (uint32_t)wire_get_u64(answer);
	char *text = count == 1 ? text_format("replaced the text at line %lld", line)
				: text_format("replaced the text %lld times, first at line %lld",
					      count, line);

	return result_add_fields(result_of(text, false),
				 json_pack("{s:I, s:I}", "replacements", count, "line", line));
}

static json_t *result_of_edit(struct call *call)
{
	return file_result(call, "edit", read_edited);
}

const struct tool edit_file_tool = {
	.name = "edit_file",
	.title = "Edit a file",
	.description =
		"Replaces an exact text in a file of the sandbox. Unless replace_all is set, "
		"the text must occur just once, or nothing changes. A file with CRLF line "
		"endings keeps them.",
	.kind = TOOL_CHANGES,
	.arguments =
		(const struct field[]){
			PATH_FIELD,
			{"old_string", FIELD_BYTES, true, .description = "The text to replace."},
			{"new_string", FIELD_BYTES, true, .description = "What takes its place."},
			{"replace_all", FIELD_BOOLEAN, .description = "Replace every occurrence."},
			{0}},
	.results = (const struct field[]){{"replacements", FIELD_INTEGER, .is_required = true},
					  {"line", FIELD_INTEGER, true,
					   .description = "Where the first one is."},
					  {0}},
	.begin = begin_edit,
	.result = result_of_edit,
};
