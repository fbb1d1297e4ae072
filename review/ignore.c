#include "review/ignore.h"

#include <fcntl.h>

#include "base/gitignore.h"
#include "base/path.h"

enum {
	RULES_BYTES = 16 << 20
};

static void add_rules(struct ignore *ignore, struct host_fd file)
{
	struct gitignore_line line;
	scoped_free char *text = NULL;

	if (host_fd_read_all(file, RULES_BYTES, &text) < 0)
		return;
	for (char *rest = gitignore_start(text); gitignore_next(&rest, &line);) {
		size_t count = ignore->globs.count;

		ignore->negated = must_have(reallocarray(ignore->negated, count + 1, sizeof(bool)));
		ignore->negated[count] = line.is_negated;
		globs_add(&ignore->globs, line.pattern);
	}
}

/* Takes ownership of `path`, which may be NULL. */
static void add_operators_rules(struct ignore *ignore, char *path)
{
	scoped_fd file = HOST_FD_NONE;

	if (path && host_fd_open(path, O_RDONLY | O_NONBLOCK, &file) == 0)
		add_rules(ignore, file);
	free(path);
}

static char *global_rules_path(const struct checkout *checkout)
{
	const char *base = getenv("XDG_CONFIG_HOME");
	const char *home = getenv("HOME");
	char *chosen = checkout_setting(checkout, "core.excludesFile");

	if (chosen)
		return chosen;
	if (base && *base)
		return path_join(base, "git/ignore");
	return home ? path_join(home, ".config/git/ignore") : NULL;
}

struct ignore ignore_enter(const struct ignore *parent, struct walker *walker,
			   const char *directory, bool is_on_host)
{
	struct ignore ignore = {
		.directory = text_copy(directory),
		.everything = parent && ignore_matches(parent, directory, true),
	};
	scoped_fd file = HOST_FD_NONE;

	if (is_on_host && !ignore.everything)
		ignore.checkout = checkout_open(directory);
	if (ignore.checkout) {
		add_operators_rules(&ignore, global_rules_path(ignore.checkout));
		add_operators_rules(&ignore,
				    path_join(ignore.checkout->common_dir, "info/exclude"));
	} else if (parent) {
		ignore.outer = parent;
		ignore.checkout = parent->checkout;
	}
	if (is_on_host && !ignore.everything) {
		scoped_free char *path = path_join(directory, ".gitignore");

		if (walker_open_file(walker, path, &file) == 0)
			add_rules(&ignore, file);
	}
	return ignore;
}

void ignore_free(struct ignore *ignore)
{
	if (!ignore->outer)
		checkout_close(ignore->checkout);
	globs_free(&ignore->globs);
	free(ignore->negated);
	free(ignore->directory);
}

bool ignore_matches(const struct ignore *ignore, const char *path, bool is_directory)
{
	if (ignore->everything)
		return true;
	for (; ignore; ignore = ignore->outer) {
		for (size_t i = ignore->globs.count; i-- > 0;) {
			if (glob_matches(&ignore->globs.items[i],
					 path_relative(path, ignore->directory), is_directory))
				return !ignore->negated[i];
		}
	}
	return false;
}
