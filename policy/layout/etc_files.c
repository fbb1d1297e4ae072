/* The files in /etc that are the sandbox's own. */
#include <fcntl.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/scoped.h"
#include "policy/layout/builder.h"
#include "policy/layout/name_files.h"

enum {
	MOST_BYTES = 1 << 20
};

void layout_add_file(struct layout *layout, const char *path, const void *content, size_t size)
{
	struct view_part *part = layout_add_part(layout, VIEW_FILE, path);

	part->text = memcpy(must_have(calloc(size + 1, 1)), content, size);
	part->size = size;
}

static bool may_cover(const struct layout *layout, const char *path)
{
	const struct view_part *there = layout_part_at(layout, path);

	if (!there)
		return layout->system_root != NULL; /* an image need not have /etc */
	return path_below(path, there->path) &&
	       (there->kind == VIEW_SYSTEM || there->kind == VIEW_SHOWN) &&
	       !layout_target_shows(layout, path);
}

void layout_add_etc_file(struct layout *layout, const char *name, char *text)
{
	scoped_resolution etc = {0};

	layout_route(layout, "/etc", &etc);

	scoped_free char *path = path_join(etc.end, name);

	if (text && may_cover(layout, path))
		layout_add_part(layout, VIEW_FILE, path)->text = text;
	else
		free(text);
}

char *layout_read_system_file(const struct layout *layout, const char *path)
{
	scoped_resolution resolution = {0};
	scoped_fd file = HOST_FD_NONE;
	char *text = NULL;

	if (layout_route(layout, path, &resolution) < 0 || !S_ISREG(resolution.mode) ||
	    !(resolution.mode & S_IROTH) || !layout_shows(layout, resolution.end) ||
	    layout_denying_rule(layout, resolution.end))
		return NULL;

	scoped_free char *source = layout_source_of(layout, resolution.end);

	if (host_fd_open(source, O_RDONLY | O_NONBLOCK | O_NOFOLLOW, &file) < 0 ||
	    host_fd_read_all(file, MOST_BYTES, &text) < 0)
		return NULL;
	return text;
}

void layout_add_name_files(struct layout *layout)
{
	scoped_free char *services = layout_read_system_file(layout, "/etc/nsswitch.conf");
	struct utsname host = {0};

	uname(&host);
	layout_add_etc_file(layout, "resolv.conf", name_files_resolv_conf(host.nodename));
	layout_add_etc_file(layout, "hosts", name_files_hosts(host.nodename));
	if (services)
		layout_add_etc_file(layout, "nsswitch.conf", name_files_nsswitch_conf(services));
}
