/* Where the frozen layer below a sandbox's journal is. */
#pragma once

#include "layer/frozen.h"

/* What the start of the journal says of it. Its id is 0 if there is none, or the start is bad. */
struct frozen_layer frozen_below(struct host_fd sandbox);

/* The id in the name of a link to an index; 0 for any other name. */
uint64_t frozen_id_of_link(const char *name);
/* The id of any layer that the sandbox has a link to, or 0. */
uint64_t frozen_find_link(struct host_fd sandbox);

/*
 * Opens the layer's directory, and returns how many levels above the sandbox the state directory
 * is. Gives -ENOENT too if the sandbox has no link, since a journal alone must open no way to the
 * files of others.
 */
int frozen_locate(struct host_fd sandbox, uint64_t id, struct host_fd *out);
