/* The small files that the launcher keeps in a sandbox's directory. */
#pragma once

#include "base/fd.h"

/*
 * Stores a file beside the journal, so that a power cut cannot damage the sandbox. Its name starts
 * with "info", and it is never empty. In a new sandbox nothing is synced until a guest syncs.
 */
int layer_store_file(struct host_fd sandbox, const char *name, const void *data, size_t size);
