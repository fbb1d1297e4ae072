/*
 * An index makes sense only under its HEAD. If the host has committed or switched branch since an
 * apply, the old index would make its next commit take that back, even where no file of the apply
 * has changed. So an apply that replaces an index notes where HEAD is, and `undo` compares.
 */
#pragma once

#include "protocol/apply_plan.h"
#include "review/review.h"

/* Fills in `head` of each step that needs it. */
void undo_head_note(struct review *review, struct plan *plan);

/* Whether HEAD has moved in a way that the apply's own steps would not show. */
bool undo_head_has_moved(struct review *review, const struct plan *applied,
			 const struct step *step);
