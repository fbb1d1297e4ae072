/* A tar of a root file system is an image of one layer, whose id is the SHA-256 of that file. */
#pragma once

#include "image/manifest.h"

/* Takes the place of manifest_find() and manifest_configure(). */
int root_archive_describe(struct source *source, struct manifest *out);
