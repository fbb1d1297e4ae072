#include "image/signature.h"

#include <openssl/pem.h>
#include <string.h>

#include "base/scoped.h"
#include "image/bundle.h"

struct inquiry {
	struct claim claim;
	enum verdict verdict; /* the highest so far */
};

static ssize_t read_file(struct source *source, const char *path, char **out)
{
	scoped_fd file = HOST_FD_NONE;
	int err = source_open_file(source, path, 0, &file);

	return err < 0 ? err : host_fd_read_all(file, IMAGE_MOST_SIGNATURE_BYTES, out);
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

static bool judge_blob(void *self, const char *bytes, size_t size)
{
	struct inquiry *inquiry = self;
	const enum verdict verdict = bundle_judge(&inquiry->claim, bytes, size);

	if (verdict > inquiry->verdict)
		inquiry->verdict = verdict;
	return verdict == VERDICT_GOOD;
}

/* `*path` becomes the file that was tried last. */
static int judge_file(struct source *source, const char *named, char **path,
		      struct inquiry *inquiry)
{
	scoped_free char *bytes = NULL;

	*path = named ? text_copy(named)
		      : text_format("%s.sig", source->tag ? source->reference : source->path);

	ssize_t size = read_file(source, *path, &bytes);

	if (size == -ENOENT && !named && source->tag) {
		text_replace(path, text_format("%s.sig", source->path));
		size = read_file(source, *path, &bytes);
	}
	if (size < 0)
		return (int)size;
	inquiry->verdict = bundle_judge(&inquiry->claim, bytes, (size_t)size);
	if (inquiry->verdict == VERDICT_NO_SIGNATURE)
		inquiry->verdict = bundle_judge_bare(&inquiry->claim, bytes, (size_t)size);
	return 0;
}

static int refuse(struct source *source, const struct inquiry *inquiry, const char *path, int err)
{
	if (inquiry->verdict == VERDICT_ATTESTATION)
		return source_refuse(source, "has an attestation by --image-key, but no signature; "
					     "sign it with `cosign sign` or `cosign sign-blob`");
	if (inquiry->verdict == VERDICT_BAD)
		return source_refuse(
			source,
			"has no good signature of its manifest, %s, by the key %s: either was "
			"altered, or the key is the wrong one; check --image-key",
			inquiry->claim.manifest->chain[0].name, source->stamp->fingerprint);
	return source_refuse(source,
			     "needs a signature for --image-key, and '%s' cannot be read: %s; "
			     "name one with --image-signature",
			     path,
			     err < 0 ? strerror(-err)
				     : "it is no signature in DER or base64, and no cosign bundle");
}

/*
 * `cosign save` stores an image's bundles as blobs that no index lists. A bundle names the digest
 * that it signs, so every small blob is tried, and the manifests that refer to them are not needed.
 */
static int check_with(struct source *source, const struct manifest *manifest, EVP_PKEY *key,
		      const char *named)
{
	struct inquiry inquiry = {.claim = {key, manifest}};
	scoped_free char *path = NULL;
	const int file_error = judge_file(source, named, &path, &inquiry);
	int err = 0;

	source->stamp->fingerprint = fingerprint_of(key);
	if (!named && inquiry.verdict != VERDICT_GOOD && !source->is_root)
		err = source_search_blobs(source, IMAGE_MOST_SIGNATURE_BYTES, judge_blob, &inquiry);
	if (err < 0 || inquiry.verdict == VERDICT_GOOD)
		return err;
	return refuse(source, &inquiry, path, file_error);
}

int signature_check(struct source *source, const struct manifest *manifest, const char *key_path,
		    const char *path)
{
	EVP_PKEY *key = read_key(source, key_path);
	int err = key ? check_with(source, manifest, key, path) : -EINVAL;

	EVP_PKEY_free(key);
	return err;
}
