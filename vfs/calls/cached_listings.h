/* Puts whole listings in the look-up cache; see `struct cache_listing`. */
#pragma once

#include "vfs/tree/descriptor.h"

/* For a directory that is being opened. Returns whether the caller's stub may list it. */
bool cached_listing_offer(const struct vfs_caller *caller, struct node *directory);

/* Takes the result of a walk, and returns it. A directory with many misses gets a listing. */
int cached_listing_note_miss(const struct place *place, int result);
