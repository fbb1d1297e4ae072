#include "mcp/files/ignore.h"

#include <fcntl.h>
#include <string.h>

#include "base/fd.h"
#include "base/gitignore.h"
#include "base/path.h"

enum {
	LARGEST_FILE = 1 << 20
};

static void add_file(struct ignore_rules *rules, const char *directory, const char *name)
{
	scoped_free char *path = path_join(directory, name);
	scoped_free char *text = NULL;
	scoped_fd file = HOST_FD_NONE;
	struct gitignore_line line;

	if (host_fd_open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW, &file) < 0 ||
	    host_fd_read_all(file, LARGEST_FILE, &text) < 0)
		return;
	for (char *rest = gitignore_start(text); gitignore_next(&rest, &line);)
		vector_push(rules,
			    (struct ignore_rule){glob_parse(line.pattern),
						 strlen(path) - strlen(name), line.is_negated});
}

void ignore_add(struct ignore_rules *rules, const char *directory)
{
	add_file(rules, directory, ".git/info/exclude");
	add_file(rules, directory, ".gitignore");
}

void ignore_add_inherited(struct ignore_rules *rules, const char *directory, const char *top)
{
	if (!path_below(directory, top) || text_equal(directory, top))
		return;

	scoped_free char *parent = path_parent(directory);

	ignore_add_inherited(rules, parent, top);
	ignore_add(rules, parent);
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
