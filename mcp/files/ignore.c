#include "mcp/files/ignore.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/path.h"

enum {
	LARGEST_FILE = 1 << 20
};

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static void trim(char *line)
{
	size_t length = strlen(line);

	length -= length > 0 && line[length - 1] == '\r';
	while (length > 0 && line[length - 1] == ' ' && (length == 1 || line[length - 2] != '\\'))
		length--;
	line[length] = '\0';
}

static void add_file(struct ignore_rules *rules, const char *directory, const char *name)
{
	scoped_free char *path = path_join(directory, name);
	scoped_free char *text = NULL;
	scoped_fd file = HOST_FD_NONE;

	if (host_fd_open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW, &file) < 0 ||
	    host_fd_read_all(file, LARGEST_FILE, &text) < 0)
		return;

	char *rest = text + (text_starts(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);

	for (char *line; (line = strsep(&rest, "\n"));) {
		const bool is_negated = *line == '!';

		trim(line);
		if (*line && *line != '#')
			vector_push(rules,
				    (struct ignore_rule){glob_parse(line + is_negated),
							 strlen(path) - strlen(name), is_negated});
	}
}

void ignore_add(struct ignore_rules *rules, const char *directory)
{
	add_file(rules, directory, ".git/info/exclude");
	add_file(rules, directory, ".gitignore");
}

static bool is_repository(const char *directory)
{
	scoped_free char *path = path_join(directory, ".git");

	return access(path, F_OK) == 0;
}

void ignore_add_inherited(struct ignore_rules *rules, const char *directory)
{
	scoped_free char *project = getcwd(NULL, 0);
	scoped_free char *current = text_copy(directory);
	scoped_list above = {0};
	size_t within_project = 0;

	while (!is_repository(current) && !text_equal(current, "/")) {
		text_replace(&current, path_parent(current));
		text_list_add(&above, text_copy(current));
		if (project && text_equal(current, project))
			within_project = above.count;
	}
	for (size_t i = is_repository(current) ? above.count : within_project; i-- > 0;)
		ignore_add(rules, above.items[i]);
}

void ignore_truncate(struct ignore_rules *rules, size_t count)
{
	while (rules->count > count)
		glob_free(&rules->items[--rules->count].glob);
}

/* The last rule that matches decides. */
bool ignore_rules_match(const struct ignore_rules *rules, const char *path, bool is_directory)
{
	for (size_t i = rules->count; i-- > 0;) {
		const struct ignore_rule *rule = &rules->items[i];

		if (glob_matches(&rule->glob, path + rule->directory_length, is_directory))
			return !rule->is_negated;
	}
	return false;
}
