/*
 * A journal that has lost its end looks like one whose run was killed. So the launcher notes where
 * the journal ended when a run did. The note is not synced, and says nothing after a power cut or
 * of a journal that has been replaced since.
 */
#pragma once

#include "base/fd.h"

/* Nothing depends on the note, so neither of these reports a failure. */
void end_note_write(struct host_fd sandbox);
/* Comes before a run, which may cut a partial frame off. */
void end_note_remove(struct host_fd sandbox);

/* Whether the journal is gone, or no longer has the end that was noted. */
bool end_note_shows_loss(struct host_fd sandbox);
