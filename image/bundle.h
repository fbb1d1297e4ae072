/* The forms that a signature comes in: bare, or in cosign's bundles. Nothing in them is trusted. */
#pragma once

#include "image/manifest.h"

/* Of several signatures, the highest verdict counts. */
enum verdict {
	VERDICT_NO_SIGNATURE,
	VERDICT_BAD,
	VERDICT_ATTESTATION, /* the key signed a statement about the image, but not the image */
	VERDICT_GOOD,
};

/* What a signature has to show: that this key signed a link of this manifest's chain. */
struct claim {
	EVP_PKEY *key;
	const struct manifest *manifest;
};

/* Of JSON bundles, one after the other. */
enum verdict bundle_judge(const struct claim *claim, const char *bytes, size_t size);
/* Of one signature, in DER or base64. */
enum verdict bundle_judge_bare(const struct claim *claim, const char *bytes, size_t size);
