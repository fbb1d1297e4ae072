/* Merges three versions of one file's content and mode, as Git would. */
#pragma once

#include "review/review.h"

enum {
	MOST_MERGED_BYTES = 64 << 20
};

/* The labels of conflict markers. */
#define MARKER_SANDBOX "sandbox"
#define MARKER_HOST "host"

/* A regular file in memory. Starts zeroed. */
struct file_version {
	char *bytes;
	size_t size;
	mode_t mode;
};

#define scoped_file_version __attribute__((cleanup(file_version_free))) struct file_version

/* Fails for what is no regular file, is too large, or was withheld from the guest. */
bool file_version_read(struct review *review, const struct merged_file *file,
		       struct file_version *out);
void file_version_free(struct file_version *version);

enum merge_outcome {
	MERGE_IMPOSSIBLE, /* such as for a binary file, or two different changes of the mode */
	MERGE_OVERLAPS,	  /* the result has conflict markers */
	MERGE_CLEAN,
};

/* A zeroed `base` means that both sides have added the file. */
enum merge_outcome file_merge(const struct file_version *base, const struct file_version *guest,
			      const struct file_version *host, struct file_version *out);

/* From 0 to 100, as for Git's detection of renames. */
int file_similarity(const struct file_version *left, const struct file_version *right);

/* Whether it has a marker that file_merge() has left. */
bool file_has_markers(const struct file_version *file);
