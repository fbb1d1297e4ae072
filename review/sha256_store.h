/* Serves a directory of SHA-256 objects to libgit2, under their short ids. */
#pragma once

#include "review/short_ids.h"

/* Adds the loose and packed objects in `directory`. `ids` is borrowed. */
int sha256_store_add(git_odb *odb, const char *directory, struct short_ids *ids);
