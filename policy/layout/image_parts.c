/* With --image, the image's top-level entries stand in for the host's system directories. */
#include <dirent.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/scoped.h"
#include "policy/layout/builder.h"

enum {
	MOST_TOP_LEVEL_ENTRIES = 128 /* each holds a descriptor in the supervisor */
};

static void add_entry(struct layout *layout, const char *name)
{
	scoped_free char *path = path_join("/", name);
	scoped_free char *source = path_join(layout->system_root, name);
	char link[PATH_MAX] = "";

	if (text_equal(name, ".") || text_equal(name, "..") || layout_reserves(path) ||
	    text_equal(path, "/tmp"))
		return;
	if (readlink(source, link, sizeof(link) - 1) > 0)
		layout_add_part(layout, VIEW_LINK, path)->link = text_copy(link);
	else
		layout_add_part(layout, VIEW_SYSTEM, path);
}

/* A chroot often has the host's homes mounted in it, at their own paths. */
static bool image_holds(const struct layout *layout, const char *path)
{
	scoped_free char *twin = text_format("%s%s", layout->system_root, path);
	scoped_resolution resolution = {0};
	struct stat inside;
	struct stat outside;

	return path_within(path, layout->system_root) ||
	       (path_resolve(twin, &resolution) == 0 &&
		path_below(resolution.end, layout->system_root) && stat(twin, &inside) == 0 &&
		stat(path, &outside) == 0 && inside.st_dev == outside.st_dev &&
		inside.st_ino == outside.st_ino);
}

/* Nothing in an image is withheld, so a root directory must hold none of the operator's places. */
static const char *find_exposed(const struct layout_builder *builder)
{
	const struct layout *layout = builder->layout;

	for (size_t i = 0; i < layout->homes.count; i++)
		if (image_holds(layout, layout->homes.items[i]))
			return "your home";
	if (layout->target && image_holds(layout, layout->target))
		return "the project";
	return image_holds(layout, builder->state) ? "cordon's state directory" : NULL;
}

int layout_add_image(struct layout_builder *builder)
{
	struct layout *layout = builder->layout;

	if (layout->target && text_equal(layout->target, "/"))
		return problem_set(
			builder->problem, -EINVAL,
			"the target / leaves no room for --image; name a project with -C");
	if (find_exposed(builder))
		return problem_set(builder->problem, -EINVAL,
				   "--image '%s' holds %s, and all of an image may be read; name a "
				   "directory that holds only a system's files",
				   layout->system_root, find_exposed(builder));

	DIR *top = opendir(layout->system_root);

	if (!top)
		return problem_set(
			builder->problem, last_error(),
			"cannot open the unpacked image '%s': %s; remove it with 'cordon "
			"images --prune'",
			layout->system_root, strerror(errno));
	for (const struct dirent *entry;
	     layout->count <= MOST_TOP_LEVEL_ENTRIES && (entry = readdir(top));)
		add_entry(layout, entry->d_name);
	closedir(top);
	if (layout->count > MOST_TOP_LEVEL_ENTRIES)
		return problem_set(
			builder->problem, -E2BIG,
			"the image has more than %d entries in /; move some into a directory",
			MOST_TOP_LEVEL_ENTRIES);
	return 0;
}

bool layout_image_lacks(const struct layout *layout, const char *path)
{
	scoped_free char *source = layout_source_of(layout, path);
	struct stat status;

	return layout_is_of_image(layout, path) && lstat(source, &status) < 0;
}

bool layout_image_has_home(const struct layout_builder *builder, const char *home)
{
	const struct layout *layout = builder->layout;
	scoped_resolution resolution = {0};

	if (builder->policy->home || !layout->system_root ||
	    layout_route(layout, home, &resolution) < 0 || !text_equal(resolution.end, home) ||
	    !S_ISDIR(resolution.mode) || !layout_is_of_image(layout, home))
		return false;

	scoped_free char *source = layout_source_of(layout, home);

	return access(source, R_OK | X_OK | (builder->policy->root ? 0 : W_OK)) == 0;
}
