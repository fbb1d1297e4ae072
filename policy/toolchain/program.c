#include "policy/toolchain/program.h"

#include <string.h>
#include <unistd.h>

#include "base/glob.h"
#include "base/scoped.h"
#include "policy/toolchain/installation.h"
#include "policy/toolchain/libraries.h"
#include "policy/toolchain/places.h"
#include "policy/toolchain/script.h"
#include "policy/toolchain/versions.h"

enum {
	LONGEST_WRAPPER = 64 << 10
};

/* The programs that are still to be followed. */
struct queue {
	struct text_list needed;
	struct text_list possible; /* a version manager will choose among these */
};

static bool is_program(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

/* A relative entry is the project's. */
void program_directories(const struct toolchain_host *host, struct text_list *out)
{
	scoped_free char *entries = text_copy(host->path);

	for (char *rest = entries; rest;) {
		const char *entry = strsep(&rest, ":");

		if (entry[0] == '/' && !text_list_has(out, entry))
			text_list_add(out, text_copy(entry));
	}
}

/* The first in PATH that comes later than the path `after`, if that is not NULL. */
static char *find_in_path(const struct toolchain_host *host, const char *name, const char *after)
{
	scoped_list directories = {0};

	program_directories(host, &directories);
	for (size_t i = 0; i < directories.count; i++) {
		scoped_free char *path = path_join(directories.items[i], name);

		if (after)
			after = text_equal(path, after) ? NULL : after;
		else if (is_program(path))
			return move_pointer(&path);
	}
	return NULL;
}

char *program_locate(const struct toolchain_host *host, const char *name)
{
	if (!strchr(name, '/'))
		return find_in_path(host, name, NULL);

	scoped_free char *path = text_starts(name, "~/") && host->homes->count > 0
					 ? path_join(host->homes->items[0], name + 2)
					 : text_copy(name);

	return path[0] == '/' && is_program(path) ? move_pointer(&path) : NULL;
}

/* If PATH has another of its name, guests will run that, and the operator has to be told. */
static void refuse(struct toolchain_search *search, const char *path, const char *reason)
{
	scoped_free char *next = find_in_path(&search->host, basename(path), path);

	if (next && !text_list_has(&search->needed, path))
		text_list_add(&search->needed, text_copy(path));
	text_list_add(&search->refused, text_copy(path));
	text_list_add(&search->reasons, text_copy(reason));
}

static void queue_started(struct toolchain_search *search, const char *script, const char *text,
			  struct queue *queue)
{
	const struct text_list *homes = search->host.homes;
	scoped_free char *directory = path_parent(script);
	scoped_list started = {0};
	struct stat status;

	script_find_interpreters(text, &started);
	if (script_is_for_shell(text))
		script_find_wrapped(text, directory, homes->count > 0 ? homes->items[0] : "/",
				    &started);
	for (size_t i = 0; i < started.count; i++) {
		const char *name = started.items[i];
		char *found = strchr(name, '/') ? NULL : find_in_path(&search->host, name, NULL);

		if (found)
			text_list_add(&queue->needed, found);
		else if (name[0] == '/' && stat(name, &status) == 0 && S_ISREG(status.st_mode))
			text_list_add(&queue->needed, text_copy(name));
	}
}

/* A version may be a link to elsewhere, and a tool in `installs` may need any interpreter. */
static void queue_versions(const struct toolchain_search *search, const char *root,
			   const char *name, struct queue *queue)
{
	scoped_free char *quoted = glob_quote(name);
	scoped_free char *pattern = text_format("{versions/*,installs/*/*}/bin/%s", quoted);
	scoped_list programs = {0};

	toolchain_glob(root, pattern, &programs);
	for (size_t i = 0; i < programs.count; i++) {
		scoped_free char *end = realpath(programs.items[i], NULL);

		if (end && (!search_shows(search, end) || strstr(programs.items[i], "/installs/")))
			text_list_add(&queue->possible, text_copy(programs.items[i]));
	}
}

/* The manager runs inside, and chooses a version there, or else the next program in PATH. */
static void add_shim(struct toolchain_search *search, const char *path, struct queue *queue)
{
	scoped_free char *directory = path_parent(path);
	scoped_free char *root = path_parent(directory);

	if (!text_equal(basename(directory), "shims") ||
	    !(toolchain_has(root, "versions") || toolchain_has(root, "installs")))
		return;
	search_add_place(search, root, SHIM_ROOT);
	versions_add(search);
	queue_versions(search, root, basename(path), queue);

	char *next = find_in_path(&search->host, basename(path), path);

	if (next)
		text_list_add(&queue->possible, next);
}

/* The name of the program that this one is only another name for, or else its own. */
static const char *true_name(const char *program)
{
	scoped_free char *directory = path_parent(program);
	scoped_free char *rustup = path_join(directory, "rustup");
	struct stat own;
	struct stat other;

	if (strstr(program, "/node_modules/corepack/"))
		return "corepack";
	if (stat(rustup, &other) == 0 && stat(program, &own) == 0 && own.st_ino == other.st_ino)
		return "rustup";
	return basename(program);
}

/* A virtual environment whose interpreter is a copy names the original in its settings. */
static bool queue_base_python(const char *path, struct queue *queue)
{
	static const char key[] = "\nhome = /";
	scoped_free char *directory = path_parent(path);
	scoped_free char *file = path_join(directory, "../pyvenv.cfg");
	scoped_free char *text = toolchain_read(file, LONGEST_WRAPPER);
	scoped_free char *lines = text_format("\n%s", text ? text : "");
	const char *home = strstr(lines, key);

	if (home) {
		home += strlen(key) - 1;
		text_list_add(&queue->possible,
			      text_format("%.*s/python3", (int)strcspn(home, "\r\n"), home));
	}
	return text && !strstr(text, "include-system-site-packages = true");
}

static void add_places(struct toolchain_search *search, const char *path, const char *end,
		       struct queue *queue)
{
	const char *name = true_name(end);

	if (text_starts(name, "python") && queue_base_python(path, queue))
		return;
	places_add_of_program(search, name);
	if (toolchain_matches("asdf fnm mise rustup uv", name))
		versions_add(search);
	if (text_equal(name, "mise"))
		versions_add_mise(search);
}

/* Guests have those anyway, so there is no need to search around them. */
static bool is_systems(const struct toolchain_search *search, const char *path)
{
	for (size_t i = 0; i < search->host.homes->count; i++)
		if (path_within(path, search->host.homes->items[i]))
			return false;
	return toolchain_matches("/usr/* /bin/* /sbin/* /nix/*", path);
}

static void add_file(struct toolchain_search *search, const char *path,
		     const struct resolution *route, const char *text, bool is_named)
{
	const bool is_private = !is_systems(search, route->end);
	const char *objection = is_private ? search_objection(search, route->end) : NULL;

	if (!objection && (is_private || !is_systems(search, path)))
		installation_add(search, route, is_named);
	/* People put their keys into wrappers, and a file that is shown by itself is never
	 * withheld. */
	if (!objection && is_private && !search_shows(search, route->end) &&
	    script_holds_credential(route->end, text))
		objection = "it seems to hold a credential";
	if (objection)
		refuse(search, path, objection);
	else
		search_add_route(search, route);
}

/* What a refused program starts is still followed, so that --allow-read of it is then enough. */
static void follow(struct toolchain_search *search, const char *path, bool is_named,
		   struct queue *queue)
{
	scoped_resolution route = {0};

	if (path_resolve(path, &route) < 0 || !S_ISREG(route.mode))
		return;
	if (search_follows_projects_link(search, &route)) {
		refuse(search, path, "a link in the project leads there");
		return;
	}

	const bool is_projects = search_is_projects(search, route.end);
	scoped_free char *text = toolchain_read(route.end, LONGEST_WRAPPER);

	if (!is_projects)
		add_shim(search, path, queue);
	add_file(search, path, &route, text ? text : "", is_named);
	if (is_projects)
		return;
	if (text && text_starts(text, "#!"))
		queue_started(search, route.end, text, queue);
	else if (!is_systems(search, route.end) && !installation_is_around(search, route.end))
		libraries_add(search, route.end);
	add_places(search, path, route.end, queue);
}

void program_add(struct toolchain_search *search, const char *path, bool is_named)
{
	struct queue queue = {0};
	size_t next = 0;

	text_list_add(&queue.needed, text_copy(path));
	for (; is_named && next < queue.needed.count; next++) {
		if (!search_visit(search, "named", queue.needed.items[next]))
			continue;
		text_list_add(&search->needed, text_copy(queue.needed.items[next]));
		follow(search, queue.needed.items[next], true, &queue);
	}
	for (size_t other = 0; next < queue.needed.count || other < queue.possible.count;) {
		const char *each = next < queue.needed.count ? queue.needed.items[next++]
							     : queue.possible.items[other++];

		if (search_visit(search, "program", each))
			follow(search, each, false, &queue);
	}
	text_list_free(&queue.needed);
	text_list_free(&queue.possible);
}
