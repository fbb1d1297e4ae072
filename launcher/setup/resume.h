/* Gets the scratch layer of an earlier run ready for the view of this one. */
#pragma once

#include "base/fd.h"
#include "policy/layout/layout.h"

/* The sandbox is locked. A layer that is damaged or newer gives its error, and is not touched. */
int resume_layer(struct host_fd sandbox, const struct layout *layout);
