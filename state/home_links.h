/*
 * A run changes a hard-linked file under one name, and its layer then knows nothing of the others.
 * Saving replaces files, so those names would keep the old content.
 */
#pragma once

#include "base/stat.h"
#include "layer/tree.h"

/* Whether `present` is the file that the run saw, but for links made or removed since. */
bool home_file_is_as_seen(const struct baseline *seen, const struct statx *present);

/*
 * Makes each such name a change that leads to the changed file. `top` is $HOME inside. Returns how
 * many there were.
 */
int home_links_complete(struct layer *layer, struct host_fd home, const char *top);
