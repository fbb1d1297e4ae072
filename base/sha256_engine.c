#include "base/sha256_engine.h"

#include <dlfcn.h>
#include <errno.h>
#include <openssl/evp.h>

#include "base/text.h"

#define SPELL(number) #number
#define LIBRARY_OF(version) "libcrypto.so." SPELL(version)
#define LIBRARY LIBRARY_OF(OPENSSL_SHLIB_VERSION)
#define FIND(library, name) (crypto.name = dlsym(library, #name))

static struct {
	__typeof__(EVP_MD_fetch) *EVP_MD_fetch;
	__typeof__(EVP_MD_CTX_new) *EVP_MD_CTX_new;
	__typeof__(EVP_MD_CTX_free) *EVP_MD_CTX_free;
	__typeof__(EVP_DigestInit) *EVP_DigestInit;
	__typeof__(EVP_DigestUpdate) *EVP_DigestUpdate;
	__typeof__(EVP_DigestFinal) *EVP_DigestFinal;
	const EVP_MD *algorithm;
} crypto;

static void *begin(void)
{
	EVP_MD_CTX *context = must_have(crypto.EVP_MD_CTX_new());

	return must_have(crypto.EVP_DigestInit(context, crypto.algorithm) ? context : NULL);
}

static void add(void *context, const void *bytes, size_t size)
{
	crypto.EVP_DigestUpdate(context, bytes, size);
}

static void finish(void *context, uint8_t *digest)
{
	crypto.EVP_DigestFinal(context, digest, NULL);
	crypto.EVP_MD_CTX_free(context);
}

const struct sha256_engine *sha256_engine_load(struct problem *problem)
{
	static const struct sha256_engine engine = {begin, add, finish};
	void *library = dlopen(LIBRARY, RTLD_LAZY);

	if (library && FIND(library, EVP_MD_fetch) && FIND(library, EVP_MD_CTX_new) &&
	    FIND(library, EVP_MD_CTX_free) && FIND(library, EVP_DigestInit) &&
	    FIND(library, EVP_DigestUpdate) && FIND(library, EVP_DigestFinal))
		crypto.algorithm = crypto.EVP_MD_fetch(NULL, "SHA256", NULL);
	if (crypto.algorithm)
		return &engine;
	problem_set(problem, -ENOENT,
		    "cannot load SHA-256 from " LIBRARY "; install OpenSSL's library");
	return NULL;
}
