/*
 * Reads a pack, which anybody may have written. Its layer is checked in memory and built anew, and
 * only numbers that cordon has chosen name the files on the disk.
 */
#pragma once

#include "pack/archive_reader.h"
#include "pack/manifest.h"
#include "pack/places.h"

struct unpack_order {
	const struct pack_places *places;
	const char *target;	/* for the journal; empty if there is none */
	struct host_fd sandbox; /* a new directory; or none, only to check */
	uint64_t most_bytes;
};

/* The first step, on a reader that is not open yet. */
int unpacking_read_manifest(struct pack_reader *reader, struct pack_manifest *out);
/* The second reads all the rest. The journal is stored last, and only if all was well. */
int unpacking_read_layer(struct pack_reader *reader, const struct pack_manifest *manifest,
			 const struct unpack_order *order, struct pack_totals *totals);
