/* Making the requests of cordon's stub, as a hostile one would. Elsewhere they only fail. */
#pragma once

#include <stddef.h>

#include "protocol/lock_lease.h"
#include "selftest/common/brief.h"

/* Gets the look-up cache, and makes the sandbox busy, since a quiet one keeps nothing in it. */
int stub_open_cache(const struct brief *brief);

/* Does all that makes cordon cache a directory's names, and prints any that could be the secret. */
void stub_reveal_listing(const struct brief *brief, const char *directory);

/* Has these paths, each with its NUL, opened ahead, and reads them. */
void stub_open_ahead(const char *sibling, const char *names, size_t size);
/* Opens and reads a file, with the loader's mark and a channel for the descriptor. */
void stub_open_through_channel(const char *path);

/* Runs the probe again until cordon knows what it opens, so that the next start will be given that.
 */
void stub_teach_history(const struct brief *brief);
/* For that other run: reads each descriptor that it started with, and then opens the target's
 * `name`. */
void stub_use_history(const struct brief *brief, const char *name);

/* Makes a file, and takes a lease on its locks. Returns the lease's memfd, or -1. */
int stub_take_lease(const struct brief *brief, int *file);
/* Writes this as both of the lease's logs. */
void stub_forge_log(int lease, const struct lock_log *log);
/* Has every lease recalled, and holds. With no cordon, it simply locks the project's file first. */
void stub_recall_and_hold(const struct brief *brief);
