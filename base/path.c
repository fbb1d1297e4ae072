#include "base/path.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/scoped.h"

/* As path_resolution(7). */
enum {
	MOST_LINKS = 40
};

bool path_within(const char *path, const char *directory)
{
	size_t length = text_equal(directory, "/") ? 0 : strlen(directory);

	return strncmp(path, directory, length) == 0 && (!path[length] || path[length] == '/');
}

bool path_below(const char *path, const char *directory)
{
	return path_within(path, directory) && !text_equal(path, directory);
}

char *path_parent(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash && slash > path ? text_format("%.*s", (int)(slash - path), path)
				     : text_copy("/");
}

char *path_join(const char *directory, const char *name)
{
	return text_format("%s/%s", text_equal(directory, "/") ? "" : directory, name);
}

static void give_up(struct route *route, int err)
{
	route->mode = 0;
	if (!route->error)
		route->error = err;
}

/* The route ends at a link: moves it to where the link's text starts, and returns the text. */
static const char *follow(struct route *route, const char *source)
{
	char text[PATH_MAX] = "";
	bool looping = route->links.count == MOST_LINKS;

	if (looping || readlink(source, text, sizeof(text) - 1) < 0) {
		give_up(route, looping ? -ELOOP : last_error());
		return NULL;
	}
	text_list_add(&route->links, route->end);
	text_list_add(&route->link_texts, text_copy(text));
	route->end = text[0] == '/' ? text_copy("/") : path_parent(route->end);
	route->mode = S_IFDIR;
	return route->link_texts.items[route->link_texts.count - 1];
}

/* Returns the text to go on with if `name` is a link, else NULL. */
static const char *step(route_locator *locate, const void *self, struct route *route,
			const char *name)
{
	struct stat status;

	if (!S_ISDIR(route->mode))
		give_up(route, -ENOTDIR);
	if (!*name || text_equal(name, "."))
		return NULL;
	text_replace(&route->end, text_equal(name, "..") ? path_parent(route->end)
							 : path_join(route->end, name));
	if (route->error)
		return NULL;

	scoped_free char *source = locate ? locate(self, route->end) : text_copy(route->end);

	if (lstat(source, &status) < 0) {
		give_up(route, last_error());
		return NULL;
	}
	route->mode = status.st_mode;
	return S_ISLNK(status.st_mode) ? follow(route, source) : NULL;
}

int route_find(const char *path, struct route *out)
{
	return route_find_through(NULL, NULL, path, out);
}

int route_find_through(route_locator *locate, const void *self, const char *path, struct route *out)
{
	*out = (struct route){.end = text_copy("/"), .mode = S_IFDIR};

	scoped_free char *start = path[0] == '/' ? text_copy("") : getcwd(NULL, 0);

	if (!start) {
		give_up(out, last_error());
		return out->error;
	}

	scoped_free char *names = text_format("%s/%s", start, path);

	for (char *rest = names; rest;) {
		const char *link = step(locate, self, out, strsep(&rest, "/"));

		if (link) {
			text_replace(&names,
				     rest ? text_format("%s/%s", link, rest) : text_copy(link));
			rest = names;
		}
	}
	return out->error;
}

void route_free(struct route *route)
{
	text_replace(&route->end, NULL);
	text_list_free(&route->links);
	text_list_free(&route->link_texts);
}
