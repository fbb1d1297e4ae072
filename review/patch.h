/* One change as a piece of a patch in Git's format. */
#pragma once

#include "review/incoming.h"
#include "review/output.h"

struct line_counts {
	size_t added;
	size_t removed;
	bool is_text; /* else there are no counts */
};

/* `delta` is a listed one. What the format cannot say becomes a `#` line. */
int patch_print(struct review *review, const struct delta *delta, bool all_text,
		struct output *output);
int patch_count(struct review *review, const struct delta *delta, bool all_text,
		struct line_counts *out);

/* The same for a change whose content is loaded. Every line of its patch is a `#` line. */
int patch_print_git(struct review *review, const struct git_change *change, bool all_text,
		    struct output *output);
int patch_count_git(struct review *review, const struct git_change *change, bool all_text,
		    struct line_counts *out);

/* The mode that Git has for a file or a link, and else 0. */
mode_t git_mode(mode_t mode);
