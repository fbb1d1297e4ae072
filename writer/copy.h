/* Makes one file, at a name that must be free. `place` must not be borrowed from `walker`. */
#pragma once

#include "base/walker.h"
#include "protocol/apply_plan.h"

/* Where a copy gets what the guest could not give it. Zeroed, it gets nothing. */
struct inheritance {
	const char *model;     /* the host's file whose attributes it takes over */
	struct walker *walker; /* for that; a walker is fast only while it stays in one place */
	bool under_acl;	       /* with no model: it is made in a directory that has a default ACL */
};

/*
 * The file gets the content, the permissions and the time of `source`; one that is made from a text
 * gets those of a new file. If a regular file or a directory was made, it is left open in `out`,
 * even after a failure.
 */
int copy_make(struct walker *walker, const struct source *source, struct path_at place,
	      struct inheritance inheritance, struct host_fd *out);
int copy_text(struct path_at place, const char *text, struct host_fd *out);

/* The host's file at `path`, as a source. */
int source_of(struct walker *walker, const char *path, struct source *out);
/* Copies that file with its attributes, or a directory without its content. */
int copy_exactly(struct walker *walker, const char *path, struct path_at place, bool syncs);
