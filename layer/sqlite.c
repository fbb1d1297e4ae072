#include "layer/sqlite.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum sqlite_mode sqlite_mode_of(struct host_fd file)
{
	static const char magic[] = "SQLite format 3";
	char header[20]; /* up to the version that a reader needs */

	if (pread(file.raw, header, sizeof(header), 0) != sizeof(header) ||
	    memcmp(header, magic, sizeof(magic)) != 0)
		return NOT_SQLITE;
	return header[19] == 2 ? SQLITE_WITH_WAL : SQLITE_WITH_JOURNAL;
}

bool sqlite_is_backed_by(struct scratch scratch, uint64_t backing)
{
	scoped_scratch_file file = {HOST_FD_NONE};

	return backing && scratch_peek(scratch, backing, &file) == 0 &&
	       sqlite_mode_of(file.fd) != NOT_SQLITE;
}

const char *sqlite_suffix(enum sqlite_side side)
{
	return side == SQLITE_JOURNAL ? "-journal" : (side == SQLITE_WAL ? "-wal" : "-shm");
}

enum sqlite_side sqlite_parse_name(const char *name, char stem[NAME_MAX + 1])
{
	const char *suffix = strrchr(name, '-');

	for (enum sqlite_side side = 0; suffix && side < SQLITE_SIDES; side++) {
		if (strcmp(suffix, sqlite_suffix(side)) == 0) {
			snprintf(stem, NAME_MAX + 1, "%.*s", (int)(suffix - name), name);
			return side;
		}
	}
	return SQLITE_SIDES;
}
