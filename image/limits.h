/* Bounds on an image. docs/images.md states them. */
#pragma once

#include <stdint.h>

#define IMAGE_MOST_BYTES (UINT64_C(16) << 30) /* unpacked, in all layers together */

enum {
	IMAGE_MOST_ENTRIES = 1000000,
	IMAGE_MOST_LAYERS = 256,
	IMAGE_MOST_MANIFESTS = 256, /* that are read to choose one */
	IMAGE_MOST_JSON_BYTES = 4 << 20,
	IMAGE_MOST_SIGNATURE_BYTES = 1 << 20, /* in a file or a blob */
};
