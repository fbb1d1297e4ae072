/* `apply --merge` is a sync in memory, and then a plain apply. */
#pragma once

#include "review/apply_json.h"
#include "review/select.h"

/*
 * Comes before the deltas are selected. A file that it cannot merge stays a conflict. If commits
 * cannot be merged, it says so and returns STATUS_STOPPED, unless the operator `insists`.
 * `merges` gets the notes of undo_merge.h.
 */
int apply_merge(struct review *review, const struct choice *choice, bool insists,
		struct apply_report *report, struct text_list *merges);

/*
 * After an apply has stopped: if that was for conflicts, says what can be done about them. The
 * review is then good only for closing.
 */
void apply_merge_advise(struct review *review, const struct choice *choice, bool has_merged,
			bool has_other_obstacles);
