/*
 * Writes a running sandbox's journal anew once it has doubled, which drops the records that later
 * ones have replaced. A thread does that in a pause that stops no guest; see protocol/pause.h.
 */
#pragma once

#include "state/sandbox.h"

/* For EVENT_JOURNAL_GREW. It returns at once. */
void compaction_consider(const struct sandbox *sandbox);
