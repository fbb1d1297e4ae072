/* Turns changes to refs into the files that make them. */
#include <string.h>

#include "review/objects.h"
#include "review/refs_table.h"

static bool is_deleted(const struct ref_edit *edits, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++) {
		if (!edits[i].value && text_equal(edits[i].name, name))
			return true;
	}
	return false;
}

/* With no header, Git sorts the lines and peels the tags for itself. */
static int render_packed(const struct refs *refs, const struct ref_edit *edits, size_t count,
			 const char *workspace, struct git_files *out)
{
	scoped_writer text = {0};
	size_t kept = 0;

	for (size_t i = 0; i < refs->count; i++) {
		if (is_deleted(edits, count, refs->packed[i].name))
			continue;
		wire_print(&text, "%s %s\n", refs->packed[i].id, refs->packed[i].name);
		kept++;
	}
	if (text.failed)
		return -ENOMEM;
	return kept == refs->count
		       ? 0
		       : git_files_write(out, workspace, "packed-refs", text.data, text.size);
}

static int render_loose(const struct refs *refs, const struct ref_edit *edit, const char *workspace,
			struct git_files *out)
{
	scoped_free char *line = edit->value ? text_format("%s\n", edit->value) : NULL;
	scoped_merged_file file = {0};

	if (line)
		return git_files_write(out, workspace, edit->name, line, strlen(line));

	int err = merged_below(refs->merged, refs->directory, edit->name, &file);

	if (err == 0 && S_ISREG(file.mode))
		git_files_add(out, edit->name, NULL);
	return err;
}

int refs_render_log(const char *name, struct ref_log log, const char *workspace,
		    struct git_files *out)
{
	scoped_free char *path = text_format("logs/%s", name);
	scoped_writer text = {0};

	if (log.count == 0) {
		git_files_add(out, path, NULL);
		return 0;
	}
	for (size_t i = log.count; i-- > 0;)
		wire_print(&text, "%.*s\n", (int)log.entries[i].size, log.entries[i].value);
	return text.failed ? -ENOMEM : git_files_write(out, workspace, path, text.data, text.size);
}

int refs_render(const struct refs *refs, const struct ref_edit *edits, size_t count,
		struct objects *objects, struct git_files *out)
{
	if (refs->format.has_reftable)
		return refs_table_render(refs, edits, count, objects, out);

	int err = render_packed(refs, edits, count, objects->workspace, out);

	for (size_t i = 0; i < count && err == 0; i++) {
		err = render_loose(refs, &edits[i], objects->workspace, out);
		if (err == 0 && edits[i].log)
			err = refs_render_log(edits[i].name, *edits[i].log, objects->workspace,
					      out);
	}
	return err;
}
