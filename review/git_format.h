/* How a repository stores its objects and refs. See gitrepository-layout(5). */
#pragma once

#include "review/git_bytes.h"
#include "review/merged.h"

struct git_format {
	size_t id_size; /* in bytes; 0 for a format that is unknown */
	bool has_reftable;
};

/* Of the repository that a git directory of the host's belongs to. */
struct git_format git_format_on_host(const char *git_dir);
/* That of the repository whose working tree holds `directory`, or else that of SHA-1. */
size_t git_format_id_size_around(const char *directory);
/* What the configuration in this directory says. See git_dir.h for `merged`. */
struct git_format git_format_read(struct merged_tree *merged, const struct merged_file *repository);
