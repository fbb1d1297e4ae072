/*
 * A pack is a tar file, compressed with zstd, that has these regular files in this order:
 *
 *   manifest.json   see manifest.h
 *   journal         a layer's, with its places moved as places.h says
 *   data/fN         each backing file that the journal names, once
 *   SHA256SUMS      of all those, as sha256sum(1) writes it
 *
 * The pack's digest is that of SHA256SUMS. docs/scratch-format.md has the details.
 */
#pragma once

#include <stdint.h>

#include "image/digest.h"

#define MEMBER_MANIFEST "manifest.json"
#define MEMBER_JOURNAL "journal"
#define MEMBER_CONTENT_PREFIX "data/f"
#define MEMBER_SUMS "SHA256SUMS"
/* A line of that, from a digest in hex and a name. */
#define SUM_FORMAT "%s  %s\n"

enum {
	PACK_BLOCK_BYTES = 128 << 10,
	MOST_MANIFEST_BYTES = 1 << 20,
	MOST_PACKED_JOURNAL_BYTES = 512 << 20,
};

struct pack_totals {
	uint64_t files; /* backing files */
	uint64_t bytes; /* in those */
	struct digest digest;
};
