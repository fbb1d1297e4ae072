/*
 * Finds where a file has gone that one side has changed and the other no longer has. As in Git, it
 * is the new file that is most like the base, if at least half of it is.
 */
#pragma once

#include "review/file_merge.h"

/* Starts zeroed but for `review`. It looks at the host's tree when it is first asked. */
struct rename_finder {
	struct review *review;
	VECTOR(struct rename_candidate {
		char *path;
		struct baseline file;
		struct timespec born; /* zero if the file system does not say */
	})
	on_host;
	VECTOR(struct past_apply {
		uint64_t time; /* nanoseconds since 1970 */
		struct text_list made;
		struct text_list removed;
	})
	applies; /* to the target, the latest first; their lists of paths are sorted */
	size_t names_seen;
	uint64_t bytes_read;
	bool has_searched;
};

#define scoped_rename_finder __attribute__((cleanup(rename_finder_free))) struct rename_finder

/* The new file in the sandbox, or NULL. `base` is that of `source`. */
struct delta *renames_find_guests(struct rename_finder *finder, const struct delta *source,
				  const struct file_version *base);

/* The path of the new file on the host, or NULL. It lasts as long as the finder. */
const char *renames_find_hosts(struct rename_finder *finder, const struct delta *source,
			       const struct file_version *base);

void rename_finder_free(struct rename_finder *finder);
