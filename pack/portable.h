/*
 * Makes a layer mean the same on any host, and checks that it reaches no file of the host's outside
 * the project. A pack's layer passes through here twice: when it is written, and since anybody may
 * have written it, again when it is read.
 */
#pragma once

#include "pack/places.h"

/*
 * Edits the layer in memory. Returns NULL, or what keeps it from being portable, such as "has moved
 * the host's directory '/usr/lib'". The caller frees that.
 */
char *portable_make(struct layer *layer, const struct pack_places *places);

/* Gives the files of the user who packed it to the present one. */
void portable_change_owner(struct layer *layer, uid_t uid, gid_t gid);
