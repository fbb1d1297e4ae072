/* The pieces of one change that `apply --patch` asks about, and the file that the chosen ones make.
 */
#pragma once

#include <git2.h>

#include "base/vector.h"
#include "base/wire.h"

/* Borrowed bytes. */
struct bytes {
	const char *data;
	size_t size;
};

struct hunk_line {
	char sign;	   /* ' ', '-' or '+' */
	struct bytes text; /* with its newline, if it has one */
};

enum hunk_kind {
	HUNK_LINES,
	HUNK_ADDITION,
	HUNK_DELETION,
	HUNK_RENAME,
	HUNK_MODE,
	HUNK_WHOLE, /* a change of content or type that cannot be taken in parts */
};

enum hunk_answer {
	HUNK_UNDECIDED,
	HUNK_TAKEN,
	HUNK_LEFT,
};

struct hunk {
	enum hunk_kind kind;
	enum hunk_answer answer;
	size_t old_start; /* how many lines come before it */
	size_t new_start;
	char *heading; /* the function that it lies in, or NULL */
	char *edited;  /* what the operator wrote, if the lines point there */
	VECTOR(struct hunk_line) lines;
};

struct hunks {
	VECTOR_FIELDS(struct hunk);
};

void hunk_free(struct hunk *hunk);
void hunks_free(struct hunks *hunks);

/* Appends those of a patch, which must outlive them. */
void hunks_add(struct hunks *hunks, git_patch *patch, enum hunk_kind kind);
void hunk_add_line(struct hunk *hunk, char sign, struct bytes text);

/* Such as `-1,8 +1,9`. The caller frees it. */
char *hunk_range(const struct hunk *hunk);

/* How many runs of changed lines it has. */
size_t hunk_count_runs(const struct hunk *hunk);
/* Replaces a hunk by one for each run. Neighbours share the lines between them, as in Git. */
void hunks_split(struct hunks *hunks, size_t index);

/* Finds where in `original` the lines that `edited` keeps or removes lie. False if nowhere. */
bool hunk_place(struct hunk *edited, const struct hunk *original);

/* Appends `before` with the lines of the hunks that are taken. */
void hunks_apply(const struct hunks *hunks, struct bytes before, struct wire_writer *out);

bool bytes_equal(struct bytes left, struct bytes right);
