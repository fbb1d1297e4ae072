/* The parts that --with adds. Nobody named them, so one that cannot be shown is passed over. */
#include <string.h>
#include <unistd.h>

#include "base/scoped.h"
#include "policy/environment.h"
#include "policy/layout/builder.h"
#include "policy/toolchains.h"

static bool is_fit(const struct layout_builder *builder, const char *path)
{
	const struct view_part *part = layout_part_at(builder->layout, path);

	return !layout_reserves(path) && !path_within(path, builder->state) &&
	       !layout_shows(builder->layout, path) &&
	       !layout_target_shows(builder->layout, path) &&
	       !(part && text_equal(part->path, path));
}

/* A project must not get a directory shown by making its .venv/lib a link to it. */
static void show(struct layout_builder *builder, const char *path)
{
	scoped_resolution resolution = {0};

	if (path_resolve(path, &resolution) < 0 ||
	    layout_follows_projects_link(builder->layout, &resolution))
		return;
	layout_note_links(builder, &resolution);
	if (is_fit(builder, resolution.end))
		layout_add_part(builder->layout, VIEW_SHOWN, resolution.end);
}

/* Tools keep their locks beside what is shown, and a directory on the way would be root's. */
static void make_root_writable(struct layout_builder *builder, const char *path)
{
	scoped_resolution resolution = {0};

	if (path_resolve(path, &resolution) == 0 && S_ISDIR(resolution.mode) &&
	    strchr(resolution.end + 1, '/') && !layout_part_at(builder->layout, resolution.end) &&
	    is_fit(builder, resolution.end))
		layout_add_part(builder->layout, VIEW_EMPTY, resolution.end)->mode = 0755;
}

static void find_on_path(const struct layout_builder *builder, struct text_list *names,
			 struct toolchain_files *files)
{
	const struct text_list *homes = &builder->layout->homes;
	scoped_list variables = {0};

	environment_build(builder->policy, environ, NULL, NULL, &variables);

	scoped_free char *entries = text_copy(environment_get(variables.items, "PATH"));

	for (char *rest = entries; rest;) {
		const char *entry = strsep(&rest, ":");
		scoped_resolution resolution = {0};

		if (entry[0] != '/' || path_resolve(entry, &resolution) < 0 ||
		    layout_follows_projects_link(builder->layout, &resolution))
			continue;

		const char *preset =
			is_fit(builder, resolution.end) ? toolchain_showing(homes, entry) : NULL;

		if (preset)
			text_list_add(names, text_copy(preset));
		if (is_fit(builder, resolution.end) || resolution.links.count > 0)
			toolchain_find_around(entry, homes, files);
	}
}

void layout_add_toolchains(struct layout_builder *builder)
{
	const struct text_list *given = &builder->policy->toolchains;
	scoped_toolchain_files files = {0};
	scoped_list implied = {0};

	if (toolchains_include(given, "auto"))
		find_on_path(builder, &implied, &files);
	for (const char *const *name = toolchain_names; *name; name++)
		if (toolchains_include(given, *name) || text_list_has(&implied, *name))
			toolchain_find(*name, &builder->layout->homes, &files);
	for (size_t i = 0; i < files.roots.count; i++)
		make_root_writable(builder, files.roots.items[i]);
	for (size_t i = 0; i < files.paths.count; i++)
		show(builder, files.paths.items[i]);
	builder->layout->variables = files.variables;
	files.variables = (struct text_list){0};
}
