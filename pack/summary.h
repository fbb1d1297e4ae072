/* What `pack` and `unpack` report. */
#pragma once

#include "pack/format.h"
#include "pack/manifest.h"

json_t *pack_summary_make(const struct pack_manifest *manifest, const struct pack_totals *totals);
/* Prints it as JSON, or else says `lead` and the totals. */
void pack_summary_tell(json_t *summary, bool as_json, const char *lead);
