/* Which of the project's files a guest is kept from reading, by the rule that a run applies. */
#pragma once

#include "review/merged.h"

/* Whether the guest gets nothing, or an altered copy, for the host's regular file at `path`. */
bool withheld_covers(struct merged_tree *merged, const char *path, const struct statx *status);
/* The same, but only if a link makes it so. */
bool withheld_covers_by_link(struct merged_tree *merged, const char *path,
			     const struct statx *status);
/* As withheld_covers(), whatever the host has there. */
bool withheld_covers_path(struct merged_tree *merged, const char *path);

enum copy_state {
	NOT_A_COPY, /* the guest sees the host's file at `path` as it is, or not at all */
	COPY_KEPT,  /* it sees an altered copy, and `guest` has that content still */
	COPY_EDITED,
};

/* Appends the altered copy that stands in for the host's file at `path`, if there is one. */
bool withheld_read_copy(struct merged_tree *merged, const char *path, struct wire_writer *out);
/* Whether `guest` has the content of the copy that stands in for the host's file at `path`. */
bool withheld_copy_is_kept(struct merged_tree *merged, const char *path,
			   const struct merged_file *guest);

/* Whether guests have had a stand-in of --dotenv for the host's file that `path` leads to. */
bool withheld_has_stand_in(struct merged_tree *merged, const char *path);
/* Whether `guest`, which is to be at `path`, is a file of variables with masked values in it. */
bool withheld_is_masked(struct merged_tree *merged, const char *path,
			const struct merged_file *guest);
/* The altered copy that a change was made from. Its mode is 0 if that was not kept. */
struct merged_file withheld_base_copy(struct merged_tree *merged, const struct baseline *baseline);

void withheld_free(struct merged_tree *merged);

extern const char withheld_copy_refusal[];
extern const char withheld_stand_in_refusal[];
extern const char withheld_masked_refusal[];
