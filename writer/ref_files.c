#include "writer/ref_files.h"

#include <string.h>

#include "base/path.h"

enum {
	PACKED_BYTES = 256 << 20
};

char *ref_read_packed(struct walker *walker, const char *git_dir)
{
	scoped_free char *path = path_join(git_dir, "packed-refs");
	char *text = NULL;

	return walker_read_file(walker, path, PACKED_BYTES, &text) < 0 ? NULL : text;
}

/* A line is "ID NAME", and no name has a space. */
static char *find_line(char *text, const char *name)
{
	scoped_free char *ending = text_format(" %s\n", name);
	char *found = text ? strstr(text, ending) : NULL;

	while (found && found > text && found[-1] != '\n')
		found--;
	return found;
}

char *ref_packed_value(struct walker *walker, const struct step *step)
{
	scoped_free char *text = ref_read_packed(walker, step->git_dir);
	const char *line = find_line(text, path_relative(step->path, step->git_dir));

	return line ? must_have(strndup(line, strcspn(line, " "))) : text_copy("");
}

char *ref_value(struct walker *walker, const struct step *step)
{
	char *text = NULL;
	const ssize_t length = walker_read_file(walker, step->path, PATH_MAX, &text);

	if (length < 0)
		return ref_packed_value(walker, step);
	if (length > 0 && text[length - 1] == '\n')
		text[length - 1] = '\0';
	return text;
}

void ref_cut_packed(char *text, const char *name)
{
	char *line = find_line(text, name);

	if (!line)
		return;

	const char *next = strchr(line, '\n') + 1;

	if (*next == '^') /* what a tag leads to */
		next += strcspn(next, "\n") + (strchr(next, '\n') != NULL);
	memmove(line, next, strlen(next) + 1);
}
