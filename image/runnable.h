/* Tells images that run here from other platforms' images, and from attestations and the like. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* A higher rank suits this processor better. */
enum {
	RANK_NONE,
	RANK_UNKNOWN,  /* it states no platform, or a variant that is no known level */
	RANK_BASELINE, /* each further level adds one */
};

int runnable_best_rank(void);

/* Of a descriptor's `platform`, or of a configuration, which has the same keys. */
int runnable_platform_rank(const json_t *platform);

/* Of an entry of an index. An entry need not admit that it is no image, so check its manifest. */
int runnable_rank(const json_t *descriptor);
bool runnable_is_image(const json_t *manifest);
