#include "policy/git/ignore.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/scoped.h"

#define IN_HOME ".config/git/ignore"

enum {
	MOST_BYTES = 1 << 20
};

/* NULL unless it is a regular file that can be read. */
static char *read_text(const char *path)
{
	scoped_fd file = HOST_FD_NONE;
	struct stat status;
	char *text = NULL;

	if (!path || stat(path, &status) < 0 || !S_ISREG(status.st_mode) ||
	    host_fd_open(path, O_RDONLY | O_NONBLOCK, &file) < 0 ||
	    host_fd_read_all(file, MOST_BYTES, &text) < 0)
		return NULL;
	return text;
}

static bool mentions(const char *path, bool or_includes)
{
	scoped_free char *text = read_text(path);

	return text &&
	       (strcasestr(text, "excludesfile") || (or_includes && strcasestr(text, "[include")));
}

static char *in_operators_home(const struct layout *layout, const char *name)
{
	return layout->homes.count > 0 ? path_join(layout->homes.items[0], name) : NULL;
}

static char *in_git_directory(const struct layout *layout, const char *name)
{
	const char *chosen = getenv("XDG_CONFIG_HOME");
	scoped_free char *usual = text_format(".config/git/%s", name);

	return chosen && *chosen ? text_format("%s/git/%s", chosen, name)
				 : in_operators_home(layout, usual);
}

static bool operator_may_name_file(const struct layout *layout)
{
	scoped_free char *global = in_operators_home(layout, ".gitconfig");
	scoped_free char *other = in_git_directory(layout, "config");

	return mentions(getenv("GIT_CONFIG_GLOBAL"), true) || mentions(global, true) ||
	       mentions(other, true);
}

static bool is_hidden(const struct layout *layout, const char *path)
{
	return !layout_shows(layout, path) && !layout_reserves(path);
}

/*
 * The guest's Git reads these configurations too, and then looks where they say. A project must not
 * get any file shown by naming it there, so the name has to be that of an ignore file.
 */
static void show_named_file(struct layout *layout)
{
	scoped_free char *own = layout->repository ? path_join(layout->repository, "config")
						   : path_join(layout->target, ".git/config");
	scoped_git_client client = {0};

	if (!mentions(own, false) && !mentions("/etc/gitconfig", false))
		return;

	scoped_free char *path =
		git_client_excludes_file(&client, GIT_EXCLUDES_FILE, layout->target);
	scoped_resolution resolution = {0};

	if (!path || path[0] != '/' || strstr(path, "/../") || strstr(path, "/./") ||
	    strstr(path, "//") || path_resolve(path, &resolution) < 0 ||
	    layout_follows_projects_link(layout, &resolution) || !is_hidden(layout, path) ||
	    !(strcasestr(basename(resolution.end), "ignore") ||
	      strcasestr(basename(resolution.end), "exclude")))
		return;

	scoped_free char *text = read_text(resolution.end);

	if (text)
		layout_add_file(layout, path, text, strlen(text));
}

static char *place_inside(const struct layout *layout)
{
	scoped_resolution home = {0};

	path_resolve(layout->home, &home);
	return path_join(home.end, IN_HOME);
}

void git_ignore_show(struct layout *layout)
{
	if (!layout->target)
		return;

	scoped_free char *usual = in_git_directory(layout, "ignore");

	if ((usual && access(usual, R_OK) == 0) || operator_may_name_file(layout)) {
		scoped_free char *path = place_inside(layout);

		if (is_hidden(layout, path))
			layout_add_file(layout, path, "", 0);
	}
	show_named_file(layout);
}

bool git_ignore_read(const struct layout *layout, struct git_client *client, const char *path,
		     struct wire_writer *out)
{
	scoped_free char *place =
		text_equal(basename(path), "ignore") ? place_inside(layout) : NULL;

	if (!place || !text_equal(path, place) || is_hidden(layout, path) ||
	    layout_part_at(layout, path)->kind != VIEW_FILE)
		return false;

	scoped_free char *named =
		operator_may_name_file(layout)
			? git_client_excludes_file(client, GIT_OWN_EXCLUDES_FILE, layout->target)
			: NULL;
	scoped_free char *usual = in_git_directory(layout, "ignore");
	scoped_free char *text = read_text(named ? named : usual);

	if (text)
		wire_put_raw(out, text, strlen(text));
	return true;
}
