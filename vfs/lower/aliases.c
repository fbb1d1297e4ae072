#include "vfs/lower/aliases.h"

#include "vfs/lower/listing.h"
#include "vfs/lower/lookup.h"
#include "vfs/lower/origin.h"
#include "vfs/lower/withhold.h"

enum {
	COARSEST_CLOCK = 2 /* seconds, on FAT */
};

static int find_candidate(UNUSED void *self, const struct dir_name *found)
{
	return withhold_matches_name(found->name);
}

void aliases_scan(struct node *directory, bool recheck)
{
	struct directory *table = directory->directory;
	struct host_pin host;
	struct statx status;

	if ((table->aliases_scanned && !recheck) || !table->shows_host ||
	    !withhold_asks_in(directory) || origin_directory(directory, &host) < 0 ||
	    stat_descriptor(host.fd, &status) < 0)
		return;
	/* A second change within the clock's tick would leave the ctime as it is. */
	if (table->aliases_scanned == ctime_ns(&status) &&
	    file_time_now().tv_sec > status.stx_ctime.tv_sec + COARSEST_CLOCK)
		return;
	/* At the top of the project, or after a change, the launcher looks further down too. */
	if (recheck || (directory->origin && directory->origin->part) ||
	    later_time(time_of(status.stx_ctime), vfs.started) ||
	    listing_visit(directory, (struct name_visitor){find_candidate, NULL}) > 0)
		withhold_ask_aliases(directory);
	table->aliases_scanned = ctime_ns(&status);
}

int lookup_child(struct node *parent, const char *name, struct entry **entry, struct node **node)
{
	/* The system's directories are large, and are scanned only when they are listed. */
	if (parent->mount->kind != MOUNT_SYSTEM)
		aliases_scan(parent, false);

	const int err = lookup_name(parent, name, true, entry, node);

	if (err == 0 && *node && (*node)->link && withhold_matches_name(name))
		aliases_scan(parent, true);
	return err;
}

struct node *lookup_ahead(struct node *parent, const char *name)
{
	struct entry *entry;
	struct node *node = NULL;

	if (!withhold_matches_name(name))
		lookup_name(parent, name, false, &entry, &node);
	return node;
}
