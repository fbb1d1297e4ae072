/* Compares and copies what files hold. */
#pragma once

#include "review/merged.h"

/* Compares the first `size` bytes. */
bool content_same_bytes(struct host_fd left, struct host_fd right, uint64_t size);

/* Two regular files or two links. What cannot be read counts as different. */
bool content_equal(struct merged_tree *merged, const struct merged_file *left,
		   const struct merged_file *right);

/* Whether `whole` is `start` and perhaps more. */
bool content_extends(struct merged_tree *merged, const struct merged_file *whole,
		     const struct merged_file *start);

/* Where a copy gets what the guest could not give it. Zeroed, it gets nothing. */
struct inheritance {
	const char *model; /* the host's file whose attributes it takes over */
	bool under_acl;	   /* with no model: it is made in a directory that has a default ACL */
};

/*
 * Makes a regular file or a link at a name that must be free, with the content, the permissions and
 * the time of `source` and no set-id bit. A regular file is left open in `out`.
 */
int content_copy(struct merged_tree *merged, const struct merged_file *source, struct path_at place,
		 struct inheritance inheritance, struct host_fd *out);
