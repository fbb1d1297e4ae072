/*
 * Finds the nodes of an index by their ids, as a journal names them. The supervisor has no need to:
 * the launcher reads the journal first, and tells it which frames that took.
 */
#pragma once

#include "layer/frozen.h"

/* Takes what a record of the journal refers to, and the directories that lead there. */
int frozen_take_for(struct frozen_index *index, const struct record *record);

int frozen_check_slots(const struct frozen_index *index);
