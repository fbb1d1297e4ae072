/* What a finished layout shows at a path. */
#include <unistd.h>

#include "base/scoped.h"
#include "policy/layout/builder.h"

bool layout_reserves(const char *path)
{
	return path_within(path, "/proc") || path_within(path, "/sys") ||
	       (path_within(path, "/dev") && !path_below(path, "/dev/shm"));
}

const struct view_part *layout_part_at(const struct layout *layout, const char *path)
{
	const struct view_part *deepest = NULL;

	for (size_t i = 0; i < layout->count; i++) {
		const struct view_part *part = &layout->parts[i];

		if (path_within(path, part->path) &&
		    (!deepest || path_within(part->path, deepest->path)))
			deepest = part;
	}
	return deepest;
}

bool layout_shows(const struct layout *layout, const char *path)
{
	const struct view_part *part = layout_part_at(layout, path);

	/* The sandbox's own /dev/shm covers a part that shows all of `/`. */
	if (!part || layout_reserves(path) || layout_is_in_images_home(layout, path) ||
	    (path_below(path, "/dev/shm") && text_equal(part->path, "/")))
		return false;
	return part->kind != VIEW_EMPTY && part->kind != VIEW_HOME;
}

bool layout_shows_route(const struct layout *layout, const struct resolution *resolution)
{
	for (size_t i = 0; i < resolution->links.count; i++)
		if (!layout_shows(layout, resolution->links.items[i]))
			return false;
	return layout_shows(layout, resolution->end);
}

bool layout_follows_projects_link(const struct layout *layout, const struct resolution *resolution)
{
	for (size_t i = 0; i < resolution->links.count; i++)
		if (layout_target_shows(layout, resolution->links.items[i]))
			return true;
	return false;
}

bool layout_holds_system_credentials(const struct layout *layout, const char *path)
{
	static const char *const places[] = {"/etc",	 "/usr/etc",	 "/usr/local/etc",
					     "/var/lib", "/var/backups", "/run"};
	struct stat status;

	if (layout_target_shows(layout, path) || lstat(path, &status) < 0 ||
	    (status.st_uid != 0 && status.st_uid == geteuid()))
		return false;
	for (size_t i = 0; i < ARRAY_LENGTH(places); i++)
		if (path_below(path, places[i]) && !(status.st_mode & S_IROTH))
			return true;
	return false;
}

bool layout_is_closed_system_file(const struct layout *layout, const char *path)
{
	const struct view_part *part = layout_part_at(layout, path);
	scoped_free char *place = text_copy(path);

	if (!part || part->kind != VIEW_SYSTEM || layout->system_root)
		return false;
	for (mode_t needed = S_IROTH; path_within(place, part->path); needed = S_IXOTH) {
		struct stat status;

		if (lstat(place, &status) < 0 || !(status.st_mode & needed))
			return true;
		text_replace(&place, path_parent(place));
	}
	return false;
}

bool layout_is_of_image(const struct layout *layout, const char *path)
{
	const struct view_part *part = layout->system_root ? layout_part_at(layout, path) : NULL;

	return part && part->kind == VIEW_SYSTEM;
}

bool layout_is_in_images_home(const struct layout *layout, const char *path)
{
	return layout->has_images_home && path_within(path, layout->home) &&
	       layout_is_of_image(layout, path);
}

char *layout_source_of(const struct layout *layout, const char *path)
{
	return text_format("%s%s", layout_is_of_image(layout, path) ? layout->system_root : "",
			   path);
}

static bool leads_to_part(const struct layout *layout, const char *path)
{
	for (size_t i = 0; i < layout->count; i++)
		if (path_below(layout->parts[i].path, path))
			return true;
	return false;
}

static char *locate(const void *self, const char *path)
{
	const struct layout *layout = self;
	const struct view_part *part = layout_part_at(layout, path);
	scoped_free char *in_image = text_format("%s%s", layout->system_root, path);
	struct stat status;

	if (part && part->kind == VIEW_LINK && lstat(in_image, &status) == 0)
		return move_pointer(&in_image);
	/* The way to a part is there even where the image lacks it. */
	if (layout_is_of_image(layout, path) &&
	    (lstat(in_image, &status) == 0 || !leads_to_part(layout, path)))
		return move_pointer(&in_image);
	return text_copy(path);
}

int layout_route(const struct layout *layout, const char *path, struct resolution *out)
{
	return path_resolve_through(layout->system_root ? locate : NULL, layout, path, out);
}
