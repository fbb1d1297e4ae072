/* Each value is tried before it is recommended. */
#include "policy/layout/toolchain_advice.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/scoped.h"
#include "policy/layout/builder.h"
#include "policy/toolchain/presets.h"

static bool would_show(const struct layout *layout, const char *name, const char *path)
{
	scoped_toolchain_search search = {.host = layout_toolchain_host(layout)};
	scoped_resolution route = {0};

	if (text_list_has(&layout->with.names, name) || strchr(name, ',') ||
	    path_resolve(path, &route) < 0 || layout_is_closed_system_file(layout, route.end) ||
	    !toolchain_find(&search, name))
		return false;
	text_list_add(&route.links, text_copy(route.end));
	for (size_t i = 0; i < route.links.count; i++)
		if (!layout_shows(layout, route.links.items[i]) &&
		    !search_shows(&search, route.links.items[i]))
			return false;
	return true;
}

char *toolchain_preset_for(const struct layout *layout, const char *path)
{
	const struct toolchain_host host = layout_toolchain_host(layout);
	const char *preset = toolchain_preset_of(&host, path);

	return preset && would_show(layout, preset, path) ? text_copy(preset) : NULL;
}

/* `path` with its first link replaced by what that says. */
static char *pass_link(const char *path)
{
	scoped_free char *names = text_copy(path + 1);
	scoped_free char *reached = text_copy("/");
	char text[PATH_MAX] = "";

	for (char *rest = names; rest;) {
		const char *name = strsep(&rest, "/");
		scoped_free char *before = text_copy(reached);

		if (*name)
			path_advance(&reached, name);
		if (readlink(reached, text, sizeof(text) - 1) < 0)
			continue;

		scoped_free char *start =
			text[0] == '/' ? text_copy(text) : path_join(before, text);

		return rest ? path_join(start, rest) : move_pointer(&start);
	}
	return NULL;
}

/* The project's links are not followed unasked, so the operator has to name what they lead to. */
static char *pass_projects_links(const struct layout *layout, const char *path)
{
	const struct toolchain_search search = {.host = layout_toolchain_host(layout)};
	char *passed = text_copy(path);

	while (passed) {
		scoped_resolution route = {0};

		if (path_resolve(passed, &route) < 0 ||
		    !search_follows_projects_link(&search, &route))
			break;
		text_replace(&passed, pass_link(passed));
	}
	return passed;
}

static char *value_for(const struct layout *layout, const char *path)
{
	char *preset = toolchain_preset_for(layout, path);

	if (preset)
		return preset;
	if (!strchr(basename(path), ' ') && !toolchain_is_preset(basename(path)) &&
	    would_show(layout, basename(path), path))
		return text_copy(basename(path));

	scoped_free char *passed = pass_projects_links(layout, path);

	return passed && would_show(layout, passed, path) ? move_pointer(&passed) : NULL;
}

char *toolchain_option_for(const struct layout *layout, const char *path)
{
	scoped_free char *value = value_for(layout, path);
	scoped_free char *word = escape_shell_word(value ? value : path);

	return text_format("%s %s", value ? "--with" : "--allow-read", word);
}

char *toolchain_given_for(const struct layout *layout, const char *path)
{
	for (size_t i = 0; i < layout->with.names.count; i++) {
		scoped_toolchain_search search = {.host = layout_toolchain_host(layout)};

		toolchain_find(&search, layout->with.names.items[i]);
		if (search_shows(&search, path))
			return text_copy(layout->with.names.items[i]);
	}
	return NULL;
}
