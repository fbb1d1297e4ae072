/*
 * An SQLite database is a main file and its side files `-journal`, `-wal` and `-shm`. A mix of the
 * sandbox's files with other ones of the host's would be a corrupt database.
 */
#pragma once

#include "review/review.h"

/* Whether it is the main file or a side file of a database that lies in the layer. */
bool database_includes(struct review *review, const struct delta *delta);

/* Whether it is a side file that holds no data on either side, which even a reader leaves. */
bool database_is_litter(struct review *review, const struct delta *delta);

/*
 * For a list that has every file of each database. Makes those of a changed one stay in the
 * sandbox together, and refuses its changes if the host has changed another of its files.
 */
void databases_settle(struct review *review);

/* Fails, and sets the problem, if the fates of the deltas would part the files of a database. */
int databases_check_fates(struct review *review);
