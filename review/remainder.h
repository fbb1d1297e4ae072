#pragma once

#include "review/review.h"

/* Rewrites the layer, in memory, as what is to remain over the host as it will be. */
int remainder_build(struct review *review);
