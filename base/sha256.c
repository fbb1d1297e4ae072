#include "base/sha256.h"

#include <dlfcn.h>
#include <openssl/evp.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"

#define SPELL(number) #number
#define LIBRARY_OF(version) "libcrypto.so." SPELL(version)
#define LIBRARY LIBRARY_OF(OPENSSL_SHLIB_VERSION)
#define FIND(library, name) (crypto.name = dlsym(library, #name))

static const char digits[] = "0123456789abcdef";

static struct {
	__typeof__(EVP_MD_fetch) *EVP_MD_fetch;
	__typeof__(EVP_MD_CTX_new) *EVP_MD_CTX_new;
	__typeof__(EVP_MD_CTX_free) *EVP_MD_CTX_free;
	__typeof__(EVP_DigestInit) *EVP_DigestInit;
	__typeof__(EVP_DigestUpdate) *EVP_DigestUpdate;
	__typeof__(EVP_DigestFinal) *EVP_DigestFinal;
	const EVP_MD *algorithm;
} crypto;

int sha256_load(struct problem *problem)
{
	void *library = crypto.algorithm ? NULL : dlopen(LIBRARY, RTLD_LAZY);

	if (library && FIND(library, EVP_MD_fetch) && FIND(library, EVP_MD_CTX_new) &&
	    FIND(library, EVP_MD_CTX_free) && FIND(library, EVP_DigestInit) &&
	    FIND(library, EVP_DigestUpdate) && FIND(library, EVP_DigestFinal))
		crypto.algorithm = crypto.EVP_MD_fetch(NULL, "SHA256", NULL);
	return crypto.algorithm ? 0
				: problem_set(problem, -ENOENT,
					      "cannot load SHA-256 from " LIBRARY
					      "; install OpenSSL's library");
}

static EVP_MD_CTX *begin(void)
{
	EVP_MD_CTX *context = must_have(crypto.EVP_MD_CTX_new());

	return must_have(crypto.EVP_DigestInit(context, crypto.algorithm) ? context : NULL);
}

static struct sha256 finish(EVP_MD_CTX *context)
{
	struct sha256 digest;

	crypto.EVP_DigestFinal(context, digest.bytes, NULL);
	crypto.EVP_MD_CTX_free(context);
	return digest;
}

struct sha256 sha256_of(const void *first, size_t first_size, const void *second,
			size_t second_size)
{
	EVP_MD_CTX *context = begin();

	crypto.EVP_DigestUpdate(context, first, first_size);
	crypto.EVP_DigestUpdate(context, second, second_size);
	return finish(context);
}

int sha256_of_file(struct host_fd file, uint64_t limit, struct sha256 *out)
{
	EVP_MD_CTX *context = begin();
	char piece[65536];
	uint64_t done = 0;
	long size = 1;

	while (size > 0 && done <= limit) {
		size = checked(pread(file.raw, piece, sizeof(piece), (off_t)done));
		if (size > 0) {
			crypto.EVP_DigestUpdate(context, piece, (size_t)size);
			done += (uint64_t)size;
		}
	}
	*out = finish(context);
	return size > 0 ? -EFBIG : (int)size;
}

struct sha256_text sha256_format(const struct sha256 *digest)
{
	struct sha256_text spelled = {0};

	for (size_t i = 0; i < sizeof(digest->bytes); i++) {
		spelled.text[2 * i] = digits[digest->bytes[i] >> 4];
		spelled.text[2 * i + 1] = digits[digest->bytes[i] & 15];
	}
	return spelled;
}

bool sha256_parse(const char *text, struct sha256 *out)
{
	const size_t length = 2 * sizeof(out->bytes);

	if (strspn(text, "0123456789abcdefABCDEF") != length || text[length])
		return false;
	for (size_t i = 0; i < length; i++)
		out->bytes[i / 2] = (uint8_t)((i % 2 ? out->bytes[i / 2] << 4 : 0) |
					      (strchr(digits, text[i] | 0x20) - digits));
	return true;
}
