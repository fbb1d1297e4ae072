/* Writes a sandbox as a pack. */
#pragma once

#include "pack/format.h"
#include "pack/manifest.h"

/* `sandbox` is a private copy, which is good only for removing afterwards. */
int packing_write(struct sandbox *sandbox, const struct pack_manifest *manifest,
		  struct host_fd output, struct pack_totals *totals, struct problem *problem);
