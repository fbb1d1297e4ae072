/*
 * An image's signature, bare or in cosign's bundles. What precedes the input's first newline is a
 * statement, which the operator's key has signed. In the rest, `$P` stands for that in base64, `$E`
 * for the signature of its envelope, `$S` for a true signature of the image, and `$O` for one of
 * another image.
 */
#include <openssl/ec.h>

#include "base/sha256.h"
#include "image/bundle.h"
#include "tests/fuzz/target.h"

#define IMAGE "1111111111111111111111111111111111111111111111111111111111111111"
#define OTHER "2222222222222222222222222222222222222222222222222222222222222222"

static EVP_PKEY *key;
static struct manifest manifest = {.chain = {{.digest = {"sha256:" IMAGE}}}, .levels = 1};

static void put_base64(struct wire_writer *out, const uint8_t *bytes, size_t size)
{
	scoped_free unsigned char *text = must_have(malloc(size / 3 * 4 + 5));

	wire_put_raw(out, text, (size_t)EVP_EncodeBlock(text, bytes, (int)size));
}

static void put_signature(struct wire_writer *out, const char *digits)
{
	EVP_PKEY_CTX *context = must_have(EVP_PKEY_CTX_new(key, NULL));
	uint8_t signature[80];
	size_t size = sizeof(signature);
	struct sha256 sum;

	REQUIRE(sha256_parse(digits, &sum) && EVP_PKEY_sign_init(context) == 1);
	REQUIRE(EVP_PKEY_sign(context, signature, &size, sum.bytes, sizeof(sum.bytes)) == 1);
	EVP_PKEY_CTX_free(context);
	put_base64(out, signature, size);
}

static void put_envelope_signature(struct wire_writer *out, struct wire_reader statement)
{
	scoped_writer signed_bytes = {0};

	wire_print(&signed_bytes, "DSSEv1 28 application/vnd.in-toto+json %zu ", statement.left);
	wire_put_raw(&signed_bytes, statement.next, statement.left);

	const struct digest digest = digest_of(signed_bytes.data, signed_bytes.size);

	put_signature(out, digest_hex(&digest));
}

static void expand(struct wire_reader in, struct wire_reader statement, struct wire_writer *out)
{
	while (in.left > 0) {
		const uint8_t byte = wire_get_u8(&in);
		const uint8_t name = byte == '$' && in.left > 0 ? wire_get_u8(&in) : 0;

		if (name == 'P')
			put_base64(out, statement.next, statement.left);
		else if (name == 'E')
			put_envelope_signature(out, statement);
		else if (name == 'S' || name == 'O')
			put_signature(out, name == 'S' ? IMAGE : OTHER);
		else
			wire_put_u8(out, byte);
	}
}

static bool holds(struct wire_reader in, const char *text)
{
	return memmem(in.next, in.left, text, strlen(text));
}

/* JSON can spell any letter with a backslash. */
static bool may_approve(struct wire_reader statement)
{
	return holds(statement, "\\") ||
	       (holds(statement, IMAGE) && holds(statement, "cosign/sign/v1"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct wire_reader in = {data, size, false};
	const struct wire_reader statement = fuzz_take_part(&in, "\n");
	scoped_writer file = {0};

	if (!key)
		key = must_have(EVP_EC_gen("P-256"));
	expand(in, statement, &file);

	const struct claim claim = {key, &manifest};
	enum verdict verdict = bundle_judge(&claim, (const char *)file.data, file.size);

	if (verdict == VERDICT_NO_SIGNATURE)
		verdict = bundle_judge_bare(&claim, (const char *)file.data, file.size);
	if (verdict == VERDICT_GOOD)
		REQUIRE(holds(in, "$S") || (holds(in, "$E") && may_approve(statement)));
	return 0;
}
