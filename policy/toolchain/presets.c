#include "policy/toolchain/presets.h"

#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>

#include "base/scoped.h"
#include "policy/toolchain/installation.h"
#include "policy/toolchain/places.h"
#include "policy/toolchain/program.h"

enum {
	LONGEST_LAUNCHER = 16 << 10
};

/* Whether a package manager has put this program there. Nobody's own scripts count. */
typedef bool ownership(const char *path);

/* npm, Yarn and Bun make links. pnpm writes scripts. */
static bool is_of_node(const char *path)
{
	scoped_free char *text = toolchain_read(path, LONGEST_LAUNCHER);

	return installation_is_package(path) ||
	       (text && text_starts(text, "#!/bin/sh\n") && strstr(text, "\nbasedir=") &&
		strstr(text, "/node_modules/"));
}

/* uv and pipx make links into virtual environments. pip writes scripts. */
static bool is_of_python(const char *path)
{
	scoped_free char *directory = path_parent(path);
	scoped_free char *text = toolchain_read(path, LONGEST_LAUNCHER);

	return toolchain_has(directory, "../pyvenv.cfg") ||
	       (text && text_starts(text, "#!") && strstr(text, "\n    sys.exit(") &&
		toolchain_matches("*sys.argv[[]0]?=?*.exe*", text));
}

static const struct preset {
	const char *name;
	const char *programs; /* separated by spaces */
	ownership *owns;      /* or NULL */
} presets[] = {
	{"rust", "cargo rustc rustup", NULL},
	{"node", "node npm npx corepack pnpm pnpx yarn bun bunx", is_of_node},
	{"python", "python python3 pip pip3 pipx uv uvx conda mamba micromamba", is_of_python},
	{"java", "java javac mvn gradle", NULL},
	{"go", "go gofmt", NULL},
	{"git", "git", NULL},
};

const char *const toolchain_presets[] = {"rust", "node", "python", "java",
					 "go",	 "git",	 "auto",   NULL};

bool toolchain_is_preset(const char *name)
{
	for (const char *const *preset = toolchain_presets; *preset; preset++)
		if (text_equal(name, *preset))
			return true;
	return false;
}

/*
 * The directories of PATH in which the operator may have installed something. Those of Windows,
 * which WSL adds, would take seconds to read.
 */
static void find_own_directories(const struct toolchain_search *search, struct text_list *out)
{
	scoped_list entries = {0};

	program_directories(&search->host, &entries);
	for (size_t i = 0; i < entries.count; i++) {
		scoped_resolution route = {0};
		struct statfs system;

		if (path_resolve(entries.items[i], &route) == 0 &&
		    !search_follows_projects_link(search, &route) &&
		    !toolchain_matches("/bin /sbin /usr/bin /usr/sbin", route.end) &&
		    statfs(route.end, &system) == 0 &&
		    !(system.f_type == V9FS_MAGIC && text_starts(route.end, "/mnt/")))
			text_list_add(out, text_copy(entries.items[i]));
	}
}

/* Of a directory with a known shape, all is shown together or nothing. */
static void list_programs(struct toolchain_search *search, const char *directory,
			  struct text_list *out)
{
	scoped_resolution route = {0};

	if (path_resolve(directory, &route) == 0 && !search_is_projects(search, route.end) &&
	    !text_starts(route.end, "/nix/") && !installation_is_around(search, route.end))
		toolchain_glob(directory, "*", out);
}

static bool is_shims(const char *directory)
{
	return toolchain_matches("*/shims */shims/", directory);
}

static void add_owned(struct toolchain_search *search, ownership *owns)
{
	scoped_list directories = {0};
	scoped_list programs = {0};

	find_own_directories(search, &directories);
	for (size_t i = 0; i < directories.count; i++)
		if (!is_shims(directories.items[i]))
			list_programs(search, directories.items[i], &programs);
	for (size_t i = 0; i < programs.count; i++) {
		scoped_free char *end = realpath(programs.items[i], NULL);

		if (end && owns(end))
			program_add(search, programs.items[i], false);
	}
}

static bool add_program(struct toolchain_search *search, const char *name)
{
	scoped_free char *path = program_locate(&search->host, name);

	if (path)
		program_add(search, path, true);
	return path != NULL;
}

static void add_main_programs(struct toolchain_search *search, const struct preset *preset)
{
	scoped_free char *names = text_copy(preset->programs);

	for (char *rest = names; rest;)
		add_program(search, strsep(&rest, " "));
}

static void add_preset(struct toolchain_search *search, const struct preset *preset)
{
	if (!search_visit(search, "preset", preset->name))
		return;
	places_add_of_preset(search, preset->name);
	add_main_programs(search, preset);
	if (preset->owns)
		add_owned(search, preset->owns);
}

/* Those whose places hold one of the directories. */
static void add_implied(struct toolchain_search *search, const struct text_list *directories)
{
	for (size_t i = 0; i < ARRAY_LENGTH(presets); i++) {
		scoped_toolchain_search trial = {.host = search->host};

		places_add_of_preset(&trial, presets[i].name);
		for (size_t j = 0; j < directories->count; j++) {
			scoped_free char *end = realpath(directories->items[j], NULL);

			if (end && !search_is_projects(search, end) && search_shows(&trial, end))
				add_preset(search, &presets[i]);
		}
	}
}

static void add_directory(struct toolchain_search *search, const char *directory)
{
	scoped_resolution route = {0};
	scoped_list programs = {0};

	if (path_resolve(directory, &route) < 0 || search_objection(search, route.end))
		return;

	scoped_free char *prefix = path_parent(route.end);

	search_add_place(search, directory, ".");
	if (!installation_add_around(search, route.end) && text_equal(basename(route.end), "bin") &&
	    !text_list_has(search->host.homes, prefix))
		search_add_place(search, prefix, "{include,lib,lib64,libexec}");
	list_programs(search, directory, &programs);
	/* All shims lead to one manager, and through it to all its versions. */
	for (size_t i = 0; i < programs.count && (i == 0 || !is_shims(directory)); i++) {
		scoped_free char *path = program_locate(&search->host, programs.items[i]);

		if (path)
			program_add(search, path, false);
	}
}

static void add_all_of_path(struct toolchain_search *search)
{
	scoped_list directories = {0};

	find_own_directories(search, &directories);
	for (size_t i = 0; i < directories.count; i++)
		add_directory(search, directories.items[i]);
	add_implied(search, &directories);
	for (size_t i = 0; i < ARRAY_LENGTH(presets); i++)
		add_main_programs(search, &presets[i]);
}

bool toolchain_find(struct toolchain_search *search, const char *name)
{
	if (!toolchain_is_preset(name))
		return add_program(search, name);
	if (text_equal(name, "auto"))
		add_all_of_path(search);
	for (size_t i = 0; i < ARRAY_LENGTH(presets); i++)
		if (text_equal(name, presets[i].name))
			add_preset(search, &presets[i]);
	return true;
}

const char *toolchain_preset_of(const struct toolchain_host *host, const char *path)
{
	scoped_free char *end = realpath(path, NULL);

	for (size_t i = 0; i < ARRAY_LENGTH(presets) && end; i++) {
		scoped_toolchain_search search = {.host = *host};

		if (toolchain_matches(presets[i].programs, basename(path)))
			return presets[i].name;
		places_add_of_preset(&search, presets[i].name);
		if (search_shows(&search, end))
			return presets[i].name;
	}
	return NULL;
}
