/*
 * The applies that `undo` can take back. Each is a directory in `undo/` that holds its plan, the
 * sandbox's info files, and what it replaced or removed. docs/scratch-format.md has the layout.
 */
#pragma once

#include "base/fd.h"
#include "protocol/apply_plan.h"

#define STATE_UNDO "undo"
/* A plan is named after its phase, and this is the last. */
#define UNDO_PLAN "finishing"

#define STAGE_PREFIX ".cordon-apply-"
#define KEPT_PREFIX ".cordon-kept-"
/* A file in those may be a secret under another name, so guests are kept from reading this one. */
#define HELD_SUFFIX ".cordon-held"

/* What the name of an entry's directory says. */
struct undo_name {
	uint64_t time; /* nanoseconds since 1970 */
	uint64_t bytes;
};

/* The caller frees it. */
char *undo_name_format(struct undo_name name);
struct undo_name undo_name_parse(const char *path);

/* Adds the paths of the entries, the latest first. */
void undo_history_list(const char *state_path, struct text_list *paths);
/* As apply_plan_decode(), for the file `name` of a directory. */
int plan_read(struct host_fd directory, const char *name, struct plan *out);
int undo_history_read(const char *entry, struct plan *out);

enum version {
	VERSION_OLD,   /* what a step replaced or removed */
	VERSION_NEW,   /* of an index: what arrived */
	VERSION_ASIDE, /* the old one, on its way; see writer/swap.c */
};

struct version_name {
	char text[48];
};

/* The name in the stage of the file that a step moves or puts. */
struct version_name staged_name(const struct plan *plan, const struct step *step);
/* The name of that version, in the stage and in the entry. */
struct version_name version_name(const struct plan *plan, const struct step *step,
				 enum version version);
/* Where the files of this stage stay if they cannot leave the project. The caller frees it. */
char *undo_kept_directory(const char *stage);
/* The path of that file, which the caller frees; or NULL if it is in neither place. */
char *undo_history_find(const char *entry, const struct plan *plan, const struct step *step,
			enum version version);
