/*
 * Finds the other guests that can write to a file. A lease would hold them off, but a sandbox has
 * none, so they can only be noticed.
 */
#pragma once

#include "base/fd.h"

/* From the least harmful to an edit to the most. */
enum writers {
	WRITERS_NONE,
	WRITERS_APPENDING,
	WRITERS_AT_OFFSETS,
};

/* How other processes have the file open now. If that cannot be told, the worst is assumed. */
enum writers writers_find(struct host_fd file);

/* Starts to note each writer that closes the file. */
int writers_watch(struct host_fd file, struct host_fd *watch);
/* Whether another process has had the file open for writing since writers_watch(). */
bool writers_seen(struct host_fd file, struct host_fd watch);
