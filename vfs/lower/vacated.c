#include "vfs/lower/vacated.h"

#include "layer/sqlite.h"
#include "vfs/lower/git_directory.h"
#include "vfs/lower/origin.h"

/* The host's other files would be useless without these: its objects, or a database's log. */
static bool must_show(const struct entry *entry)
{
	char stem[NAME_MAX + 1];

	return sqlite_parse_name(entry->name, stem) < SQLITE_SIDES || git_directory_holds(entry);
}

void vacated_note(struct entry *entry)
{
	struct host_pin parent;
	struct statx status;
	const bool hides = entry->parent->mount->kind == MOUNT_TARGET &&
			   entry->parent->directory->shows_host &&
			   origin_parent(entry, &parent) == 0 &&
			   stat_name(parent.fd, entry->name, &status) == 0 && !must_show(entry);

	entry->vacated = hides ? ctime_ns(&status) : 0;
}
