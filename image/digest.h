/* Digests as images write them. */
#pragma once

#include <openssl/evp.h>
#include <stdbool.h>

/* sha256:HEX, or empty. */
struct digest {
	char text[sizeof("sha256:") + 64];
};

/* `text` may be NULL. */
bool digest_parse(const char *text, struct digest *out);
const char *digest_hex(const struct digest *digest);
struct digest digest_of(const void *bytes, size_t size);

/* For a stream. The caller feeds it with EVP_DigestUpdate(), and frees it. */
EVP_MD_CTX *digest_start(void);
struct digest digest_finish(EVP_MD_CTX *hash);
