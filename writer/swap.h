/* Puts a staged file at a name, or clears a name, so that whatever was there is in the stage. */
#pragma once

#include "writer/transaction.h"

/* As renameat2(2) with RENAME_NOREPLACE, also where the file system lacks that. */
int rename_to_free_name(struct path_at from, struct path_at to);

/* Each takes the step's path. A directory that is there gives -EISDIR. */
int swap_in(struct transaction *transaction, const struct step *step);
int swap_out(struct transaction *transaction, const struct step *step);

/* After an interruption, makes each swap_in() either done or not begun. */
int swap_settle_all(struct transaction *transaction);

/*
 * For a step whose file has been moved into the stage. After a power cut, Btrfs may have it under
 * its old name as well, which this removes.
 */
int swap_finish_move(struct transaction *transaction, const struct step *step,
		     struct path_at moved);
