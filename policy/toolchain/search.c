#include "policy/toolchain/search.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/glob.h"
#include "base/scoped.h"
#include "base/variables.h"
#include "policy/sensitive.h"

void toolchain_search_free(struct toolchain_search *search)
{
	struct text_list *lists[] = {&search->paths,   &search->links,	    &search->link_texts,
				     &search->roots,   &search->variables,  &search->conda,
				     &search->copies,  &search->copy_texts, &search->needed,
				     &search->refused, &search->reasons,    &search->visited,
				     &search->avoided, &search->data};

	for (size_t i = 0; i < ARRAY_LENGTH(lists); i++)
		text_list_free(lists[i]);
}

bool search_is_projects(const struct toolchain_search *search, const char *path)
{
	const struct toolchain_host *host = &search->host;

	if (!host->project || !path_within(path, host->project))
		return false;
	/* A home stays the operator's, even inside the target. */
	for (size_t i = 0; i < host->homes->count; i++)
		if (path_below(host->homes->items[i], host->project) &&
		    path_within(path, host->homes->items[i]))
			return false;
	return true;
}

bool search_follows_projects_link(const struct toolchain_search *search,
				  const struct resolution *route)
{
	for (size_t i = 0; i < route->links.count; i++)
		if (search_is_projects(search, route->links.items[i]))
			return true;
	return false;
}

bool search_visit(struct toolchain_search *search, const char *work, const char *path)
{
	scoped_free char *key = text_format("%s %s", work, path);

	if (text_list_has(&search->visited, key))
		return false;
	text_list_add(&search->visited, move_pointer(&key));
	return true;
}

static void find_data(struct toolchain_search *search)
{
	const char *moved = getenv("XDG_DATA_HOME");
	scoped_list places = {0};

	if (moved && moved[0] == '/')
		text_list_add(&places, text_copy(moved));
	for (size_t i = 0; i < search->host.homes->count; i++)
		text_list_add(&places, path_join(search->host.homes->items[i], ".local/share"));
	for (size_t i = 0; i < places.count; i++) {
		scoped_resolution route = {0};

		path_resolve(places.items[i], &route);
		text_list_add(&search->data, move_pointer(&route.end));
	}
}

bool search_holds_data(struct toolchain_search *search, const char *directory)
{
	if (search->data.count == 0)
		find_data(search);
	for (size_t i = 0; i < search->data.count; i++)
		if (path_within(search->data.items[i], directory))
			return true;
	return false;
}

const char *search_objection(struct toolchain_search *search, const char *path)
{
	if (search_visit(search, "avoid", ""))
		sensitive_find(search->host.homes, &search->avoided);

	const char *reason = sensitive_place(search->host.homes, &search->avoided, path);

	return !reason && search_holds_data(search, path) ? "it may hold credentials" : reason;
}

bool search_shows(const struct toolchain_search *search, const char *path)
{
	for (size_t i = 0; i < search->paths.count; i++)
		if (path_within(path, search->paths.items[i]))
			return true;
	return text_list_has(&search->links, path);
}

void search_add_route(struct toolchain_search *search, const struct resolution *route)
{
	for (size_t i = 0; i < route->links.count; i++) {
		if (search_shows(search, route->links.items[i]))
			continue;
		text_list_add(&search->links, text_copy(route->links.items[i]));
		text_list_add(&search->link_texts, text_copy(route->link_texts.items[i]));
	}
	if (!search_shows(search, route->end))
		text_list_add(&search->paths, text_copy(route->end));
}

static void add_matches(struct toolchain_search *search, const char *directory, const char *pattern,
			bool may_leave)
{
	scoped_free char *work = text_format("%s %s", may_leave ? "place" : "within", pattern);
	scoped_resolution top = {0};
	scoped_list found = {0};

	if (!search_visit(search, work, directory) || path_resolve(directory, &top) < 0 ||
	    search_follows_projects_link(search, &top))
		return;
	toolchain_glob(directory, pattern, &found);
	for (size_t i = 0; i < found.count; i++) {
		scoped_resolution route = {0};

		if (path_resolve(found.items[i], &route) < 0 ||
		    (!S_ISDIR(route.mode) && !S_ISREG(route.mode)))
			continue;

		/* A project must not get a directory shown by making its .venv/lib a link to it. */
		const bool is_trusted = !search_follows_projects_link(search, &route);
		const bool stays =
			path_within(route.end, top.end) &&
			(is_trusted || (S_ISDIR(route.mode) && search_shows(search, route.end)));

		if ((stays || (may_leave && is_trusted)) && !search_objection(search, route.end))
			search_add_route(search, &route);
	}
}

void search_add_place(struct toolchain_search *search, const char *directory, const char *pattern)
{
	add_matches(search, directory, pattern, true);
}

void search_add_within(struct toolchain_search *search, const char *directory, const char *pattern)
{
	add_matches(search, directory, pattern, false);
}

void search_add_directories(struct toolchain_search *search, const char *directory,
			    const char *except)
{
	scoped_list found = {0};

	toolchain_glob(directory, "*", &found);
	for (size_t i = 0; i < found.count; i++) {
		scoped_free char *quoted = glob_quote(basename(found.items[i]));
		scoped_free char *pattern = text_format("%s/.", quoted);

		if (!toolchain_matches(except, basename(found.items[i])))
			search_add_within(search, directory, pattern);
	}
}

void search_add_variable(struct toolchain_search *search, char *variable)
{
	scoped_free char *name = must_have(strndup(variable, strcspn(variable, "=")));

	if (search->variables.count > 0 && environment_get(search->variables.items, name))
		free(variable);
	else
		text_list_add(&search->variables, variable);
}

void toolchain_glob(const char *directory, const char *pattern, struct text_list *out)
{
	scoped_free char *quoted = glob_quote(directory);
	scoped_free char *whole = path_join(quoted, pattern);
	glob_t found = {0};

	glob(whole, GLOB_BRACE, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		text_list_add(out, text_copy(found.gl_pathv[i]));
	globfree(&found);
}

bool toolchain_has(const char *directory, const char *name)
{
	scoped_free char *path = path_join(directory, name);

	return access(path, F_OK) == 0;
}

bool toolchain_matches(const char *patterns, const char *name)
{
	scoped_free char *copy = text_copy(patterns);

	for (char *rest = copy; rest;)
		if (fnmatch(strsep(&rest, " "), name, 0) == 0)
			return true;
	return false;
}

char *toolchain_read(const char *path, size_t most)
{
	scoped_fd file = HOST_FD_NONE;
	struct stat status;

	if (stat(path, &status) < 0 || !S_ISREG(status.st_mode) ||
	    host_fd_open(path, O_RDONLY | O_NONBLOCK, &file) < 0)
		return NULL;

	const size_t size = MIN(most, (size_t)status.st_size);
	scoped_free char *text = must_have(calloc(size + 1, 1));

	return read(file.raw, text, size) < 0 ? NULL : move_pointer(&text);
}
