#include "review/hunk_editor.h"

#include <fcntl.h>
#include <string.h>

#include "base/fd.h"
#include "base/path.h"
#include "cli/say.h"
#include "review/operator_command.h"

enum {
	LARGEST_EDIT = 256 << 20
};

/* Vim takes settings from a file's first and last five lines, so a guest gets none of those. */
static const char preface[] = "# Edit this hunk, and what is left of it is applied.\n"
			      "#\n"
			      "# To keep a line that it removes, change the '-' to a space.\n"
			      "# To do without a line that it adds, delete that line.\n"
			      "#\n";
static const char postscript[] = "#\n"
				 "# Lines that start with # are ignored.\n"
				 "# If the result does not apply, you can edit it again.\n"
				 "# To give up the edit, delete every line.\n"
				 "#\n";

static const char *editor;

void hunk_editor_offer(void)
{
	static const char *const variables[] = {"EDITOR", "VISUAL", "GIT_EDITOR"};

	editor = "vi";
	for (size_t i = 0; i < ARRAY_LENGTH(variables); i++) {
		const char *value = getenv(variables[i]);

		editor = value && *value ? value : editor;
	}
	operator_command_offer(editor);
}

int hunk_editor_begin(const struct hunk *hunk, const char *workspace, char **path)
{
	scoped_free char *range = hunk_range(hunk);
	scoped_writer text = {0};
	scoped_fd file = HOST_FD_NONE;

	wire_print(&text, "%s@@ %s @@\n", preface, range);
	vector_for_each(line, &hunk->lines) {
		wire_put_u8(&text, (uint8_t)line->sign);
		wire_put_raw(&text, line->text.data, line->text.size);
		if (line->text.data[line->text.size - 1] != '\n')
			wire_print(&text, "\n\\ No newline at end of file\n");
	}
	wire_print(&text, "%s", postscript);
	*path = path_join(workspace, "hunk.diff");

	const int err =
		text.failed ? -ENOMEM : host_fd_open(*path, O_WRONLY | O_CREAT | O_TRUNC, &file);

	return err < 0 ? err : host_fd_write_all(file, text.data, text.size);
}

static bool parse_line(struct hunk *hunk, struct bytes line)
{
	struct hunk_line *last =
		hunk->lines.count ? &hunk->lines.items[hunk->lines.count - 1] : NULL;
	const char sign = line.data[0];

	/* Editors strip the space from an unchanged line that is empty. */
	if (sign == '\n' || (sign == '\r' && line.size == strlen("\r\n")))
		hunk_add_line(hunk, ' ', line);
	else if (sign && strchr(" -+", sign) && line.size > 1)
		hunk_add_line(hunk, sign, (struct bytes){line.data + 1, line.size - 1});
	else if (sign == '\\' && last && last->text.size > 1 &&
		 last->text.data[last->text.size - 1] == '\n')
		last->text.size--;
	else
		return sign == '#' || sign == '\\' || (sign == '@' && !last);
	return true;
}

static bool parse(struct hunk *hunk, size_t size)
{
	for (size_t at = 0, length; at < size; at += length) {
		const char *start = hunk->edited + at;
		const char *end = memchr(start, '\n', size - at);

		length = end ? (size_t)(end + 1 - start) : size - at;
		if (!parse_line(hunk, (struct bytes){start, length}))
			return false;
	}
	return true;
}

enum edit_result hunk_editor_run(struct hunk *hunk, char *path)
{
	__attribute__((cleanup(hunk_free))) struct hunk result = {.kind = hunk->kind};
	scoped_fd file = HOST_FD_NONE;
	ssize_t size = 0;

	if (operator_command_run(editor, (char *[]){path, NULL}) != 0 ||
	    host_fd_open(path, O_RDONLY, &file) < 0 ||
	    (size = host_fd_read_all(file, LARGEST_EDIT, &result.edited)) < 0) {
		say("the editor '%s' failed, so the hunk is as it was; $EDITOR names another",
		    editor);
		return EDIT_ABANDONED;
	}
	if (!parse(&result, (size_t)size))
		return EDIT_MISFIT;
	if (result.lines.count == 0)
		return EDIT_ABANDONED;
	if (!hunk_place(&result, hunk))
		return EDIT_MISFIT;

	const struct hunk former = *hunk;

	*hunk = result;
	result = former;
	return EDIT_DONE;
}
