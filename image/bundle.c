/*
 * sigstore_bundle.proto has the bundle, and DSSE's protocol.md the envelope. The operator's key is
 * all that is trusted, so a bundle's certificates, log entries and timestamps are not read.
 */
#include "image/bundle.h"

#include <ctype.h>
#include <string.h>

#include "base/scoped.h"
#include "base/sha256.h"

#define BUNDLE_TYPE "application/vnd.dev.sigstore.bundle"
#define STATEMENT_TYPE "application/vnd.in-toto+json"
#define SIGNATURE_PREDICATE "https://sigstore.dev/cosign/sign/v1"

enum {
	DER_SEQUENCE = 0x30,
	MOST_ENVELOPE_SIGNATURES = 16,
};

/* DSSE and protobuf allow either alphabet, and no padding. What is not base64 comes out empty. */
static void decode(const char *text, size_t size, struct wire_writer *out)
{
	scoped_free unsigned char *digits = must_have(malloc(size + 3));
	size_t count = 0;

	for (size_t i = 0; i < size; i++)
		if (text[i] != '=' && !isspace((unsigned char)text[i]))
			digits[count++] = text[i] == '-' ? '+' : text[i] == '_' ? '/' : text[i];
	memset(digits + count, 'A', 3);

	const int groups = (int)(count + 3) / 4;
	unsigned char *bytes = must_have(wire_reserve(out, (size_t)groups * 3 + 1));

	out->size = EVP_DecodeBlock(bytes, digits, groups * 4) == groups * 3 ? count * 3 / 4 : 0;
}

static void decode_field(const json_t *object, const char *key, struct wire_writer *out)
{
	const char *text = document_text(object, key) ?: "";

	decode(text, strlen(text), out);
}

static bool signs(EVP_PKEY *key, const struct wire_writer *signature, const struct digest *digest)
{
	EVP_PKEY_CTX *context = must_have(EVP_PKEY_CTX_new(key, NULL));
	struct sha256 sum;
	const bool is_good = sha256_parse(digest_hex(digest), &sum) &&
			     EVP_PKEY_verify_init(context) == 1 &&
			     EVP_PKEY_verify(context, signature->data, signature->size, sum.bytes,
					     sizeof(sum.bytes)) == 1;

	EVP_PKEY_CTX_free(context);
	return is_good;
}

static enum verdict judge_der(const struct claim *claim, const struct wire_writer *signature)
{
	if (signature->size == 0 || signature->data[0] != DER_SEQUENCE)
		return VERDICT_NO_SIGNATURE;
	for (size_t i = 0; i < claim->manifest->levels; i++)
		if (signs(claim->key, signature, &claim->manifest->chain[i].digest))
			return VERDICT_GOOD;
	return VERDICT_BAD;
}

enum verdict bundle_judge_bare(const struct claim *claim, const char *bytes, size_t size)
{
	scoped_writer signature = {0};

	if (size > 0 && bytes[0] == DER_SEQUENCE)
		wire_put_raw(&signature, bytes, size);
	else
		decode(bytes, size, &signature);
	return judge_der(claim, &signature);
}

static enum verdict judge_field(const struct claim *claim, const json_t *object, const char *key)
{
	scoped_writer signature = {0};

	decode_field(object, key, &signature);
	return judge_der(claim, &signature);
}

/* An envelope's signatures cover the payload's type too. */
static bool signs_envelope(EVP_PKEY *key, const json_t *envelope, const struct wire_writer *payload)
{
	const json_t *list = json_object_get(envelope, "signatures");
	const char *type = document_text(envelope, "payloadType") ?: "";
	scoped_free char *header =
		text_format("DSSEv1 %zu %s %zu ", strlen(type), type, payload->size);
	EVP_MD_CTX *hash = digest_start();

	EVP_DigestUpdate(hash, header, strlen(header));
	EVP_DigestUpdate(hash, payload->data, payload->size);

	const struct digest digest = digest_finish(hash);

	EVP_MD_CTX_free(hash);
	for (size_t i = 0; i < json_array_size(list) && i < MOST_ENVELOPE_SIGNATURES; i++) {
		scoped_writer signature = {0};

		decode_field(json_array_get(list, i), "sig", &signature);
		if (signs(key, &signature, &digest))
			return true;
	}
	return false;
}

static bool has_text(const json_t *object, const char *key, const char *wanted)
{
	return text_equal(document_text(object, key) ?: "", wanted);
}

static bool is_about(const json_t *statement, const struct manifest *manifest)
{
	const json_t *subjects = json_object_get(statement, "subject");

	for (size_t i = 0; i < json_array_size(subjects); i++)
		for (size_t level = 0; level < manifest->levels; level++)
			if (has_text(json_object_get(json_array_get(subjects, i), "digest"),
				     "sha256", digest_hex(&manifest->chain[level].digest)))
				return true;
	return false;
}

/* The same key may attest that an image failed a scan, so only one predicate approves of it. */
static enum verdict judge_envelope(const struct claim *claim, const json_t *envelope)
{
	scoped_writer payload = {0};

	decode_field(envelope, "payload", &payload);
	if (!has_text(envelope, "payloadType", STATEMENT_TYPE) ||
	    !signs_envelope(claim->key, envelope, &payload))
		return VERDICT_BAD;

	json_t *statement =
		json_loadb((const char *)payload.data, payload.size, JSON_REJECT_DUPLICATES, NULL);
	enum verdict verdict = VERDICT_BAD;

	if (is_about(statement, claim->manifest))
		verdict = has_text(statement, "predicateType", SIGNATURE_PREDICATE)
				  ? VERDICT_GOOD
				  : VERDICT_ATTESTATION;
	json_decref(statement);
	return verdict;
}

static enum verdict judge_one(const struct claim *claim, const json_t *bundle)
{
	const json_t *envelope = json_object_get(bundle, "dsseEnvelope");

	/* The bundles of cosign 2 have no type. */
	if (!text_starts(document_text(bundle, "mediaType") ?: "", BUNDLE_TYPE))
		return judge_field(claim, bundle, "base64Signature");
	if (envelope)
		return judge_envelope(claim, envelope);
	return judge_field(claim, json_object_get(bundle, "messageSignature"), "signature");
}

enum verdict bundle_judge(const struct claim *claim, const char *bytes, size_t size)
{
	enum verdict best = VERDICT_NO_SIGNATURE;

	for (size_t done = 0; done < size && best != VERDICT_GOOD;) {
		json_error_t end;
		json_t *bundle = json_loadb(bytes + done, size - done,
					    JSON_REJECT_DUPLICATES | JSON_DISABLE_EOF_CHECK, &end);

		if (!bundle)
			break;

		const enum verdict verdict = judge_one(claim, bundle);

		json_decref(bundle);
		best = verdict > best ? verdict : best;
		done += (size_t)end.position;
	}
	return best;
}
