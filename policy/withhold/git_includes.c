#include "policy/withhold/git_includes.h"

#include <fcntl.h>
#include <string.h>

#include "base/fd.h"
#include "base/path.h"
#include "base/scoped.h"

enum {
	MOST_BYTES = 1 << 20,
	MOST_INCLUDES = 64,
};

char *git_include_in(const char *line, const char *path)
{
	scoped_free char *copy = must_have(strndup(line, strcspn(line, "\r\n")));
	char *key = copy + strspn(copy, " \t");

	/* A setting may follow its section on the same line. */
	if (*key == '[' && strchr(key, ']'))
		key = strrchr(key, ']') + 1;
	key += strspn(key, " \t");
	if (strncasecmp(key, "path", 4) != 0 || key[4 + strspn(key + 4, " \t")] != '=')
		return NULL;

	char *value = key + 4 + strspn(key + 4, " \t=\"");
	char *end = value + strcspn(value, value[-1] == '"' ? "\"" : "#;");

	while (end > value && strchr(" \t", end[-1]))
		end--;
	*end = '\0';

	const char *home = getenv("HOME");
	scoped_free char *directory = path_parent(path);
	scoped_free char *whole = *value == '/'			     ? text_copy(value)
				  : text_starts(value, "~/") && home ? path_join(home, value + 2)
								     : path_join(directory, value);
	scoped_resolution resolution = {0};

	path_resolve(whole, &resolution);
	return S_ISDIR(resolution.mode) ? NULL : move_pointer(&resolution.end);
}

static void add_direct(const char *path, struct text_list *found)
{
	scoped_fd file = HOST_FD_NONE;
	scoped_free char *text = NULL;
	struct stat status;

	if (stat(path, &status) < 0 || !S_ISREG(status.st_mode) ||
	    host_fd_open(path, O_RDONLY | O_NONBLOCK, &file) < 0 ||
	    host_fd_read_all(file, MOST_BYTES, &text) < 0 || !strcasestr(text, "[include"))
		return;
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		scoped_free char *included = git_include_in(line, path);

		if (included && found->count < MOST_INCLUDES && !text_list_has(found, included))
			text_list_add(found, move_pointer(&included));
	}
}

void git_includes_find(const char *path, struct text_list *found)
{
	add_direct(path, found);
	for (size_t i = 0; i < found->count; i++)
		add_direct(found->items[i], found);
}
