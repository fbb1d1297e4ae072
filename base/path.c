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

void path_advance(char **path, const char *name)
{
	if (text_equal(name, ".."))
		text_replace(path, path_parent(*path));
	else if (!text_equal(name, "."))
		text_replace(path, path_join(*path, name));
}

static void give_up(struct resolution *resolution, int err)
{
	resolution->mode = 0;
	if (!resolution->error)
		resolution->error = err;
}

/* The resolution ends at a link: moves it to where the link's text starts, and returns the text. */
static const char *follow(struct resolution *resolution, const char *source)
{
	char text[PATH_MAX] = "";
	bool looping = resolution->links.count == MOST_LINKS;

	if (looping || readlink(source, text, sizeof(text) - 1) < 0) {
		give_up(resolution, looping ? -ELOOP : last_error());
		return NULL;
	}
	text_list_add(&resolution->links, resolution->end);
	text_list_add(&resolution->link_texts, text_copy(text));
	resolution->end = text[0] == '/' ? text_copy("/") : path_parent(resolution->end);
	resolution->mode = S_IFDIR;
	return resolution->link_texts.items[resolution->link_texts.count - 1];
}

/* Returns the text to go on with if `name` is a link, else NULL. */
static const char *step(path_locator *locate, const void *self, struct resolution *resolution,
			const char *name)
{
	struct stat status;

	if (!S_ISDIR(resolution->mode))
		give_up(resolution, -ENOTDIR);
	if (!*name || text_equal(name, "."))
		return NULL;
	path_advance(&resolution->end, name);
	if (resolution->error)
		return NULL;

	scoped_free char *source =
		locate ? locate(self, resolution->end) : text_copy(resolution->end);

	if (lstat(source, &status) < 0) {
		give_up(resolution, last_error());
		return NULL;
	}
	resolution->mode = status.st_mode;
	return S_ISLNK(status.st_mode) ? follow(resolution, source) : NULL;
}

int path_resolve(const char *path, struct resolution *out)
{
	return path_resolve_through(NULL, NULL, path, out);
}

int path_resolve_through(path_locator *locate, const void *self, const char *path,
			 struct resolution *out)
{
	*out = (struct resolution){.end = text_copy("/"), .mode = S_IFDIR};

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

void resolution_free(struct resolution *resolution)
{
	text_replace(&resolution->end, NULL);
	text_list_free(&resolution->links);
	text_list_free(&resolution->link_texts);
}

const char *path_relative(const char *path, const char *directory)
{
	return path + (text_equal(directory, "/") ? 0 : strlen(directory)) + 1;
}
