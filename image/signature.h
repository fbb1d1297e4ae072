/* --image-key: an ECDSA signature with P-256 and SHA-256. */
#pragma once

#include "image/manifest.h"

/*
 * `path` is the signature's file, or NULL for REF.sig and the bundles in the image. Notes the key's
 * fingerprint in the stamp.
 */
int signature_check(struct source *source, const struct manifest *manifest, const char *key_path,
		    const char *path);
