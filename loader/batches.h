/* Gets descriptors that were opened ahead; see protocol/open_ahead.h. */
#pragma once

#include "protocol/lookup_cache.h"

/* Returns a descriptor, as open(2) would, or STUB_NO_ANSWER. */
long batches_open(const struct lookup_cache *cache, int dir, const char *path, unsigned flags);
