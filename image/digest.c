#include "image/digest.h"

#include <stdio.h>
#include <string.h>

#include "base/sha256.h"
#include "base/text.h"

#define PREFIX "sha256:"

static struct digest format(const struct sha256 *sum)
{
	struct digest digest;

	snprintf(digest.text, sizeof(digest.text), PREFIX "%s", sha256_format(sum).text);
	return digest;
}

bool digest_parse(const char *text, struct digest *out)
{
	struct sha256 sum;

	if (!text || !text_starts(text, PREFIX) || !sha256_parse(text + strlen(PREFIX), &sum))
		return false;
	*out = format(&sum);
	return true;
}

const char *digest_hex(const struct digest *digest)
{
	return digest->text + strlen(PREFIX);
}

EVP_MD_CTX *digest_start(void)
{
	EVP_MD_CTX *hash = must_have(EVP_MD_CTX_new());

	return must_have(EVP_DigestInit_ex(hash, EVP_sha256(), NULL) == 1 ? hash : NULL);
}

struct digest digest_finish(EVP_MD_CTX *hash)
{
	struct sha256 sum = {0};

	EVP_DigestFinal_ex(hash, sum.bytes, NULL);
	return format(&sum);
}

struct digest digest_of(const void *bytes, size_t size)
{
	EVP_MD_CTX *hash = digest_start();

	EVP_DigestUpdate(hash, bytes, size);

	const struct digest digest = digest_finish(hash);

	EVP_MD_CTX_free(hash);
	return digest;
}
