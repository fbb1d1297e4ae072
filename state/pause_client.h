/* The review helper's side of protocol/pause.h. */
#pragma once

#include "state/sandbox.h"

/*
 * As sandbox_lock() with `wait`, but a running sandbox is paused, until sandbox_close(). Returns
 * -ENODATA if it keeps no journal.
 */
int sandbox_lock_or_pause(struct sandbox *sandbox);

/* Lets a paused sandbox know that it has been brought up to date with the host. */
void sandbox_note_sync(const struct sandbox *sandbox);
/* Lets it know that its journal is replaced only to store the same files in another way. */
void sandbox_note_same_files(const struct sandbox *sandbox);
/* For a change that may come after that. */
void sandbox_note_other_files(const struct sandbox *sandbox);

/* For the sandbox's own launcher, which has the lock. It holds the journal, and stops no guest. */
int sandbox_pause(struct sandbox *sandbox);
