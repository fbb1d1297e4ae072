/*
 * OpenSSL's older interface to SHA-256, which stands alone. EVP would bring all of libcrypto into
 * `cordon`, and every start would have to relocate it.
 */
#define OPENSSL_SUPPRESS_DEPRECATED

#include <openssl/sha.h>
#include <stdlib.h>

#include "base/sha256_engine.h"
#include "base/text.h"
#include "packaging/static/wrap.h"

WRAPPED(sha256_engine_load);

static void *begin(void)
{
	SHA256_CTX *context = must_have(malloc(sizeof(*context)));

	SHA256_Init(context);
	return context;
}

static void add(void *context, const void *bytes, size_t size)
{
	SHA256_Update(context, bytes, size);
}

static void finish(void *context, uint8_t *digest)
{
	SHA256_Final(digest, context);
	free(context);
}

const struct sha256_engine *WRAP(sha256_engine_load)(struct problem *problem)
{
	static const struct sha256_engine engine = {begin, add, finish};

	(void)problem;
	return &engine;
}
