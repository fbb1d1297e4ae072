#include "image/signature.h"

#include <openssl/pem.h>
#include <string.h>

#include "base/scoped.h"
#include "base/sha256.h"

enum {
	MOST_BYTES = 16 << 10,
	DER_SEQUENCE = 0x30,
};

struct signature {
	unsigned char bytes[MOST_BYTES];
	size_t size;
};

static ssize_t read_file(struct source *source, const char *path, char **out)
{
	scoped_fd file = HOST_FD_NONE;
	int err = source_open_file(source, path, 0, &file);

	return err < 0 ? err : host_fd_read_all(file, MOST_BYTES, out);
}

static EVP_PKEY *parse_key(const char *text, size_t size)
{
	BIO *input = must_have(BIO_new_mem_buf(text, (int)size));
	/* With a pass phrase given, a private key does not make OpenSSL ask for one. */
	EVP_PKEY *key = PEM_read_bio_PUBKEY(input, NULL, NULL, "");
	char group[32] = "";

	BIO_free(input);
	if (key && EVP_PKEY_get_group_name(key, group, sizeof(group), NULL) == 1 &&
	    text_equal(group, SN_X9_62_prime256v1))
		return key;
	EVP_PKEY_free(key);
	return NULL;
}

static EVP_PKEY *read_key(struct source *source, const char *path)
{
	scoped_free char *text = NULL;
	const ssize_t size = read_file(source, path, &text);
	EVP_PKEY *key = size < 0 ? NULL : parse_key(text, (size_t)size);

	if (!key)
		problem_set(
			source->problem, -EINVAL,
			"cannot use --image-key '%s': %s; name a public P-256 key in PEM, such as "
			"cosign.pub or what `openssl pkey -pubout` prints",
			path, size < 0 ? strerror((int)-size) : "it holds no such key");
	return key;
}

static char *fingerprint_of(EVP_PKEY *key)
{
	unsigned char *encoded = NULL;
	const int size = i2d_PUBKEY(key, &encoded);
	const struct digest digest = digest_of(must_have(encoded), (size_t)size);

	OPENSSL_free(encoded);
	return text_copy(digest.text);
}

/* What is neither DER nor base64 comes out as something that no key accepts. */
static void decode(const char *text, size_t size, struct signature *out)
{
	EVP_ENCODE_CTX *decoder = must_have(EVP_ENCODE_CTX_new());
	int first = 0;
	int last = 0;

	EVP_DecodeInit(decoder);
	if (text[0] == DER_SEQUENCE)
		memcpy(out->bytes, text, out->size = size);
	else if (EVP_DecodeUpdate(decoder, out->bytes, &first, (const unsigned char *)text,
				  (int)size) >= 0 &&
		 EVP_DecodeFinal(decoder, out->bytes + first, &last) == 1)
		out->size = (size_t)first + (size_t)last;
	EVP_ENCODE_CTX_free(decoder);
}

static int read_signature(struct source *source, const char *named, struct signature *out)
{
	scoped_free char *path =
		named ? text_copy(named)
		      : text_format("%s.sig", source->tag ? source->reference : source->path);
	scoped_free char *text = NULL;
	ssize_t size = read_file(source, path, &text);

	if (size == -ENOENT && !named && source->tag) {
		text_replace(&path, text_format("%s.sig", source->path));
		size = read_file(source, path, &text);
	}
	if (size < 0)
		return source_refuse(
			source,
			"needs a signature for --image-key, and '%s' cannot be read: %s; "
			"name one with --image-signature",
			path, strerror((int)-size));
	decode(text, (size_t)size, out);
	return 0;
}

static bool signs(EVP_PKEY *key, const struct signature *signature, const struct digest *digest)
{
	EVP_PKEY_CTX *context = must_have(EVP_PKEY_CTX_new(key, NULL));
	struct sha256 sum;
	const bool is_good = sha256_parse(digest_hex(digest), &sum) &&
			     EVP_PKEY_verify_init(context) == 1 &&
			     EVP_PKEY_verify(context, signature->bytes, signature->size, sum.bytes,
					     sizeof(sum.bytes)) == 1;

	EVP_PKEY_CTX_free(context);
	return is_good;
}

static int check_with(struct source *source, const struct manifest *manifest, EVP_PKEY *key,
		      const char *path)
{
	struct signature signature = {0};
	int err = read_signature(source, path, &signature);

	if (err < 0)
		return err;
	source->stamp->fingerprint = fingerprint_of(key);
	for (size_t i = 0; i < manifest->levels; i++)
		if (signs(key, &signature, &manifest->chain[i].digest))
			return 0;
	return source_refuse(source,
			     "has no good signature of its manifest, %s, by the key %s: either was "
			     "altered, or the key is the wrong one; check --image-key",
			     manifest->chain[0].name, source->stamp->fingerprint);
}

int signature_check(struct source *source, const struct manifest *manifest, const char *key_path,
		    const char *path)
{
	EVP_PKEY *key = read_key(source, key_path);
	int err = key ? check_with(source, manifest, key, path) : -EINVAL;

	EVP_PKEY_free(key);
	return err;
}
