/* Gets the scratch layer of an earlier run ready for the view of this one. */
#pragma once

#include "policy/layout/layout.h"
#include "state/sandbox.h"

/* The sandbox is locked. A journal that is damaged or newer gives its error, and is not touched. */
int resume_layer(struct sandbox *sandbox, const struct layout *layout);
