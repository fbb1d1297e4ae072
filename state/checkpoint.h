/*
 * A checkpoint is a branch that lies in its sandbox's directory, under `checkpoints/LABEL`, and so
 * goes when that does. It is never run or changed. It counts only while it has its note, which is
 * written last and removed first.
 */
#pragma once

#include "base/vector.h"
#include "layer/tree.h"
#include "state/sandbox.h"

struct checkpoint {
	char *label;
	struct timespec created;
	bool is_automatic; /* a rollback made it, of the state that it left */
};

/* Starts zeroed. */
struct checkpoints {
	VECTOR_FIELDS(struct checkpoint);
};

#define scoped_checkpoints __attribute__((cleanup(checkpoints_free))) struct checkpoints

/* The oldest comes first. The sandbox need not be locked. */
void checkpoints_list(const struct sandbox *sandbox, struct checkpoints *out);
void checkpoints_free(struct checkpoints *checkpoints);
/* NULL if there is none. */
const struct checkpoint *checkpoints_find(const struct checkpoints *checkpoints, const char *label);
size_t checkpoints_count(const struct sandbox *sandbox);
/* The bytes on the disk that they take besides the sandbox's own. */
uint64_t checkpoints_measure(const struct sandbox *sandbox);

/* Says why not, unless the sandbox has a checkpoint with this label. */
int checkpoint_check(const struct sandbox *sandbox, const char *label, struct problem *problem);
/* Its directory, which the caller frees. */
char *checkpoint_path(const struct sandbox *sandbox, const char *label);
/* Its layer, moved in memory to where the sandbox's project is now. */
int checkpoint_open_layer(const struct sandbox *sandbox, const char *label, struct layer **out,
			  struct problem *problem);

/* These need the sandbox locked or paused. A checkpoint that has the label is replaced. */
int checkpoint_make(const struct state *state, struct sandbox *sandbox,
		    const struct checkpoint *checkpoint, struct problem *problem);
int checkpoint_remove(const struct state *state, const struct sandbox *sandbox, const char *label);

/*
 * Gives `into`, which is locked or paused, the files of a checkpoint of `sandbox`, in one step. It
 * may be that sandbox or a fork of it. What it holds for its home stays, as do its rules.
 */
int checkpoint_restore(const struct sandbox *sandbox, const char *label, struct sandbox *into,
		       struct problem *problem);
