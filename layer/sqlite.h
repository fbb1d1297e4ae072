/*
 * An SQLite database is a main file and up to three side files, whose names are its own with a
 * suffix. They make sense only together, so a layer that has the main file hides the host's side
 * files. The facts are from SQLite's fileformat2.html and walformat.html.
 */
#pragma once

#include <limits.h>

#include "layer/scratch.h"

enum sqlite_side {
	SQLITE_JOURNAL,
	SQLITE_WAL,
	SQLITE_SHM, /* only an index of the log, which the first connection makes anew */
	SQLITE_SIDES,
};

enum sqlite_mode {
	NOT_SQLITE,
	SQLITE_WITH_JOURNAL,
	SQLITE_WITH_WAL,
};

enum sqlite_mode sqlite_mode_of(struct host_fd file);
/* Whether this backing file is a main file. `backing` may be 0. */
bool sqlite_is_backed_by(struct scratch scratch, uint64_t backing);

const char *sqlite_suffix(enum sqlite_side side);
/* Which side file has this name, and its main file's name; or SQLITE_SIDES. */
enum sqlite_side sqlite_parse_name(const char *name, char stem[NAME_MAX + 1]);
