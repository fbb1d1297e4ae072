/* Whether the host's HEAD has moved since the guest's snapshot of the target's repository. */
#pragma once

#include "review/review.h"

/* It needs no comparison. */
bool host_has_moved_on(struct review *review);
