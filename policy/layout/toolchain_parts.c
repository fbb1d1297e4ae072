/* The parts that --with adds. Nobody named them, so one that cannot be shown is passed over. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/scoped.h"
#include "cli/suggest.h"
#include "policy/environment.h"
#include "policy/layout/builder.h"
#include "policy/layout/toolchain_advice.h"
#include "policy/toolchain/conda.h"
#include "policy/toolchain/presets.h"
#include "policy/toolchain/program.h"
#include "policy/toolchains.h"

static bool is_fit(const struct layout_builder *builder, const char *path)
{
	const struct view_part *part = layout_part_at(builder->layout, path);

	return !layout_reserves(path) && !path_within(path, builder->state) &&
	       !layout_shows(builder->layout, path) &&
	       !layout_target_shows(builder->layout, path) &&
	       !(part && text_equal(part->path, path));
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

static void cover_private_files(struct layout *layout, const char *environment)
{
	scoped_list files = {0};

	conda_find_private(environment, &files);
	for (size_t i = 0; i < files.count; i++) {
		const struct view_part *part = layout_part_at(layout, files.items[i]);
		const char *blank = conda_blank_text(files.items[i]);
		scoped_resolution route = {0};

		if (part && part->kind == VIEW_SHOWN && path_resolve(files.items[i], &route) == 0 &&
		    route.links.count == 0 && S_ISREG(route.mode))
			layout_add_file(layout, route.end, blank, strlen(blank));
	}
}

static void add_found(struct layout_builder *builder)
{
	struct toolchain_search *search = &builder->toolchains;
	const struct resolution links = {.links = search->links, .link_texts = search->link_texts};

	for (size_t i = 0; i < search->roots.count; i++)
		make_root_writable(builder, search->roots.items[i]);
	for (size_t i = 0; i < search->paths.count; i++)
		if (is_fit(builder, search->paths.items[i]))
			layout_add_part(builder->layout, VIEW_SHOWN, search->paths.items[i]);
	for (size_t i = 0; i < search->conda.count; i++)
		cover_private_files(builder->layout, search->conda.items[i]);
	layout_note_links(builder, &links);
	builder->layout->variables = search->variables;
	search->variables = (struct text_list){0};
}

/*
 * Whoever wrote the target also wrote the rest of its checkout. A submodule, whose `.git` is a
 * file, is part of the checkout around it. A home's dotfiles are no such.
 */
static char *find_project(const struct layout *layout)
{
	char *project = text_copy(layout->target);

	for (scoped_free char *top = text_copy(layout->target);
	     !text_equal(top, "/") && !text_list_has(&layout->homes, top);
	     text_replace(&top, path_parent(top))) {
		if (toolchain_has(top, ".git"))
			text_replace(&project, text_copy(top));
		if (toolchain_has(top, ".git/."))
			break;
	}
	return project;
}

struct toolchain_host layout_toolchain_host(const struct layout *layout)
{
	return (struct toolchain_host){&layout->homes, layout->with.path, layout->target,
				       layout->with.project};
}

static int refuse_unknown(const struct policy *policy, const char *name, struct problem *problem)
{
	struct suggestion suggestion = {.typed = name};

	if (strchr(name, '/'))
		return problem_set(problem, -EINVAL,
				   "--with '%.300s' is not a program that you can run; show other "
				   "files and directories with --allow-read",
				   name);
	/* Without quotes, so that policy_blame() does not point at a line that is right. */
	if (policy->command.count > 0 && text_equal(name, policy->command.items[0]))
		return problem_set(problem, -EINVAL,
				   "%.100s is not installed, or not in PATH; install it%s%.300s",
				   name, policy->install_hint ? " with: " : "",
				   policy->install_hint ? policy->install_hint : "");
	for (const char *const *preset = toolchain_presets; *preset; preset++)
		suggestion_offer(&suggestion, *preset);
	if (suggestion.best)
		return problem_set(problem, -EINVAL,
				   "--with '%s' is neither a preset nor in PATH; did you mean %s?",
				   name, suggestion.best);
	return problem_set(
		problem, -EINVAL,
		"--with '%.300s' is neither a preset nor in PATH; install it, or give its "
		"whole path",
		name);
}

int layout_add_toolchains(struct layout_builder *builder)
{
	struct layout *layout = builder->layout;
	scoped_list variables = {0};

	environment_build(builder->policy, environ, NULL, NULL, &variables);
	toolchains_split(&builder->policy->toolchains, &layout->with.names);
	layout->with.path = text_copy(environment_get(variables.items, "PATH"));
	layout->with.project = layout->target ? find_project(layout) : NULL;
	builder->toolchains.host = layout_toolchain_host(layout);
	for (size_t i = 0; i < layout->with.names.count; i++)
		if (!toolchain_find(&builder->toolchains, layout->with.names.items[i]))
			return refuse_unknown(builder->policy, layout->with.names.items[i],
					      builder->problem);
	add_found(builder);
	return 0;
}

static void add_copies(struct layout_builder *builder)
{
	const struct toolchain_search *search = &builder->toolchains;

	for (size_t i = 0; i < search->copies.count; i++) {
		const char *path = search->copies.items[i];
		const char *text = search->copy_texts.items[i];

		if (is_fit(builder, path) && !layout_denying_rule(builder->layout, path))
			layout_add_file(builder->layout, path, text, strlen(text));
	}
}

static bool is_of_images_system(const struct layout *layout, const char *path)
{
	return layout_is_of_image(layout, path) && !layout_is_in_images_home(layout, path);
}

static const char *reason_for(const struct toolchain_search *search, const char *program)
{
	for (size_t i = 0; i < search->refused.count; i++)
		if (text_equal(search->refused.items[i], program))
			return search->reasons.items[i];
	return "no sandbox is shown that place";
}

/* Guests would pass over it in PATH, and run the system's version. */
static void note_if_hidden(struct layout_builder *builder, const char *program)
{
	struct layout *layout = builder->layout;
	scoped_resolution route = {0};

	if (path_resolve(program, &route) < 0 || is_of_images_system(layout, route.end) ||
	    text_list_has(&layout->with.hidden, route.end))
		return;

	const bool is_closed = layout_is_closed_system_file(layout, route.end);

	if (!is_closed && layout_shows_route(layout, &route))
		return;

	const char *reason = is_closed ? "system directories show only what every user may read"
				       : reason_for(&builder->toolchains, program);
	scoped_free char *option = toolchain_option_for(layout, program);

	text_list_add(&layout->with.hidden, text_copy(route.end));
	text_list_add(&layout->with.warnings,
		      text_format("--with leaves %s hidden, because %s; show it with %s", program,
				  reason, option));
}

/* An image brings a PATH of its own. */
static void note_directories(struct layout_builder *builder)
{
	const struct toolchain_search *search = &builder->toolchains;
	scoped_list entries = {0};

	program_directories(&search->host, &entries);
	for (size_t i = 0; i < entries.count; i++) {
		scoped_resolution route = {0};
		bool is_needed = false;

		for (size_t j = 0; j < search->needed.count; j++)
			is_needed |= path_below(search->needed.items[j], entries.items[i]);
		for (size_t j = 0; j < builder->system.count && is_needed; j++)
			is_needed = !path_within(entries.items[i], builder->system.items[j]);
		if (is_needed && path_resolve(entries.items[i], &route) == 0 &&
		    !is_of_images_system(builder->layout, route.end))
			text_list_add(&builder->layout->with.directories,
				      text_copy(entries.items[i]));
	}
}

void layout_finish_toolchains(struct layout_builder *builder)
{
	add_copies(builder);
	for (size_t i = 0; i < builder->toolchains.needed.count; i++)
		note_if_hidden(builder, builder->toolchains.needed.items[i]);
	if (builder->layout->system_root)
		note_directories(builder);
}
