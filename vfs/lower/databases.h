/*
 * Guests see the files of an SQLite database all from the host, or all from the layer; see
 * layer/sqlite.h. Its locks are as SQLite's lockingv3.html and walformat.html describe them.
 */
#pragma once

#include "layer/sqlite.h"
#include "vfs/lower/holds.h"

/* In the main file: what a writer locks before it begins its journal, and what readers lock. */
#define SQLITE_RESERVED ((struct lock_span){false, 0x40000001, 0x40000001})
#define SQLITE_SHARED ((struct lock_span){false, 0x40000002, 0x400001ff})
/* In -shm: read locks 0 and 1, which keep a checkpoint from the main file and a reset from -wal. */
#define SQLITE_WAL_READERS ((struct lock_span){false, 123, 124})
/* In -shm: what each connection has locked for as long as it is open. */
#define SQLITE_CONNECTED ((struct lock_span){false, 128, 128})

/* Fills in the entries of the side files, made to expire. Those of too long a name are NULL. */
int database_find_sides(struct entry *main_file, struct entry *sides[SQLITE_SIDES]);

/* Whether the entry leads to a main file in the layer. */
bool database_is_in_layer(const struct entry *entry);
/* Whether `name` is for a side file of such a one. The caller holds the directory's lock. */
bool database_hides(struct node *parent, const char *name);
