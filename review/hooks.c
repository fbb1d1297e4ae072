#include "review/hooks.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <unistd.h>

#include "base/directory.h"
#include "base/path.h"
#include "review/risk.h"

struct includes {
	const struct checkout *checkout;
	struct text_list *paths;
};

/* With `top`, only those that have a risky name. */
static void add_links(const char *path, const char *top, struct text_list *paths)
{
	scoped_fd directory = HOST_FD_NONE;
	scoped_list names = {0};

	if (host_fd_open(path, O_RDONLY | O_DIRECTORY, &directory) == 0)
		directory_list(directory, &names);
	for (size_t i = 0; i < names.count; i++) {
		scoped_free char *link = path_join(path, names.items[i]);
		char text[1];

		if ((!top || risk_of_path(top, link, true, false)) &&
		    readlinkat(directory.raw, names.items[i], text, sizeof(text)) > 0)
			text_list_add(paths, resolve_from(path, names.items[i]));
	}
}

/* git_config_foreach_match() would do, but leaks memory in libgit2 1.5. */
static int add_include(const git_config_entry *entry, void *self)
{
	const struct includes *includes = self;

	if (entry->value && *entry->value &&
	    (text_equal(entry->name, "include.path") ||
	     fnmatch("includeif.*.path", entry->name, 0) == 0))
		text_list_add(includes->paths,
			      resolve_from(includes->checkout->common_dir, entry->value));
	return 0;
}

void checkout_list_hooks(const struct checkout *checkout, struct text_list *paths)
{
	char *chosen = checkout_setting(checkout, "core.hooksPath");
	char *hooks = chosen ? chosen : resolve_from(checkout->common_dir, "hooks");
	git_config *config = checkout_config(checkout);

	text_list_add(paths, hooks);
	add_links(hooks, NULL, paths);
	if (config)
		git_config_foreach(config, add_include, &(struct includes){checkout, paths});
	git_config_free(config);
}

void hooks_add_risky_links(const char *directory, struct text_list *paths)
{
	scoped_free char *top = risk_find_top(directory);

	add_links(directory, top, paths);
}

bool hooks_include(const struct text_list *paths, const char *path, bool is_link)
{
	for (size_t i = 0; i < paths->count; i++) {
		if (path_within(path, paths->items[i]) ||
		    (is_link && path_below(paths->items[i], path)))
			return true;
	}
	return false;
}
