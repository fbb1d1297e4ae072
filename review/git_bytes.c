#include "review/git_bytes.h"

#include <limits.h>
#include <openssl/evp.h>
#include <string.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/scoped.h"
#include "base/text.h"

static const char digits[] = "0123456789abcdef";

static EVP_MD_CTX *start_hash(size_t id_size)
{
	EVP_MD_CTX *context = must_have(EVP_MD_CTX_new());

	if (!EVP_DigestInit_ex(context, id_size == SHA1_SIZE ? EVP_sha1() : EVP_sha256(), NULL))
		must_have(NULL);
	return context;
}

static void add_to_hash(EVP_MD_CTX *context, const void *data, size_t size)
{
	if (!EVP_DigestUpdate(context, data, size))
		must_have(NULL);
}

static struct full_id finish_hash(EVP_MD_CTX *context)
{
	struct full_id id = {0};

	if (!EVP_DigestFinal_ex(context, id.bytes, NULL))
		must_have(NULL);
	EVP_MD_CTX_free(context);
	return id;
}

struct full_id full_id_hash(size_t id_size, const void *data, size_t size)
{
	EVP_MD_CTX *context = start_hash(id_size);

	add_to_hash(context, data, size);
	return finish_hash(context);
}

int full_id_hash_file(size_t id_size, struct host_fd file, struct full_id *out)
{
	EVP_MD_CTX *context = start_hash(id_size);
	char bytes[64 << 10];
	long got;

	while ((got = checked(read(file.raw, bytes, sizeof(bytes)))) > 0)
		add_to_hash(context, bytes, (size_t)got);
	*out = finish_hash(context);
	return (int)got;
}

struct full_id full_id_of_object(size_t id_size, const char *type, const void *data, size_t size)
{
	scoped_free char *header = text_format("%s %zu", type, size);
	EVP_MD_CTX *context = start_hash(id_size);

	add_to_hash(context, header, strlen(header) + 1);
	add_to_hash(context, data, size);
	return finish_hash(context);
}

bool full_id_equal(const struct full_id *left, const struct full_id *right)
{
	return memcmp(left, right, sizeof(*left)) == 0;
}

bool full_id_is_zero(const struct full_id *id)
{
	return full_id_equal(id, &(struct full_id){0});
}

struct id_text full_id_text(size_t id_size, const struct full_id *id)
{
	struct id_text text = {0};

	for (size_t i = 0; i < id_size; i++) {
		text.text[2 * i] = digits[id->bytes[i] >> 4];
		text.text[2 * i + 1] = digits[id->bytes[i] & 15];
	}
	return text;
}

bool full_id_parse(size_t id_size, const char *text, struct full_id *out)
{
	if (strspn(text, digits) != 2 * id_size || text[2 * id_size])
		return false;
	*out = (struct full_id){0};
	for (size_t i = 0; i < 2 * id_size; i++)
		out->bytes[i / 2] =
			(uint8_t)(out->bytes[i / 2] << 4 | (strchr(digits, text[i]) - digits));
	return true;
}

struct full_id bytes_get_id(struct wire_reader *in, size_t id_size)
{
	const struct wire_reader part = bytes_get_part(in, id_size);
	struct full_id id = {0};

	memcpy(id.bytes, part.next, part.left);
	return id;
}

uint64_t bytes_get_number(struct wire_reader *in, size_t width)
{
	const struct wire_reader part = bytes_get_part(in, width);
	uint64_t value = 0;

	for (size_t i = 0; i < part.left; i++)
		value = value << 8 | part.next[i];
	return value;
}

void bytes_put_number(struct wire_writer *out, size_t width, uint64_t value)
{
	while (width-- > 0)
		wire_put_u8(out, (uint8_t)(value >> (8 * width)));
}

uint64_t bytes_get_varint(struct wire_reader *in)
{
	uint8_t byte = wire_get_u8(in);
	uint64_t value = byte & 0x7f;

	while (byte & 0x80) {
		in->failed |= value >= UINT64_MAX >> 7;
		byte = wire_get_u8(in);
		value = (value + 1) << 7 | (byte & 0x7f);
	}
	return in->failed ? 0 : value;
}

void bytes_put_varint(struct wire_writer *out, uint64_t value)
{
	uint8_t bytes[10];
	size_t first = sizeof(bytes) - 1;

	bytes[first] = value & 0x7f;
	while (value >>= 7)
		bytes[--first] = 0x80 | (--value & 0x7f);
	wire_put_raw(out, bytes + first, sizeof(bytes) - first);
}

struct wire_reader bytes_get_part(struct wire_reader *in, uint64_t size)
{
	in->failed |= size > in->left;
	if (in->failed || size == 0)
		return (struct wire_reader){(const uint8_t *)"", 0, in->failed};
	return (struct wire_reader){wire_get_raw(in, size), size, false};
}

struct wire_reader bytes_get_until(struct wire_reader *in, char end)
{
	const uint8_t *found = in->left > 0 ? memchr(in->next, end, in->left) : NULL;
	const struct wire_reader part =
		bytes_get_part(in, found ? (uint64_t)(found - in->next) : UINT64_MAX);

	wire_get_u8(in);
	return part;
}

bool bytes_skip(struct wire_reader *in, const char *prefix)
{
	const size_t length = strlen(prefix);

	return !in->failed && in->left >= length && memcmp(in->next, prefix, length) == 0 &&
	       !bytes_get_part(in, length).failed;
}

char *bytes_text(struct wire_reader in)
{
	return must_have(strndup((const char *)in.next, in.left));
}

/* zlib counts in 32 bits. */
static unsigned portion(size_t size)
{
	return size < UINT_MAX ? (unsigned)size : UINT_MAX;
}

bool bytes_inflate(struct wire_reader *in, void *out, size_t size)
{
	z_stream stream = {.next_in = in->next, .next_out = out};
	int result = in->failed ? Z_DATA_ERROR : inflateInit(&stream);

	while (result == Z_OK) {
		stream.avail_in = portion(in->left - stream.total_in);
		stream.avail_out = portion(size - stream.total_out);
		result = inflate(&stream, Z_NO_FLUSH);
	}
	bytes_get_part(in, stream.total_in);
	in->failed |= result != Z_STREAM_END || stream.total_out != size;
	inflateEnd(&stream);
	return !in->failed;
}

struct wire_reader bytes_inflate_start(struct wire_reader in, uint8_t *out, size_t size)
{
	z_stream stream = {.next_in = in.next,
			   .avail_in = portion(in.left),
			   .next_out = out,
			   .avail_out = portion(size)};

	if (inflateInit(&stream) == Z_OK)
		inflate(&stream, Z_SYNC_FLUSH);
	inflateEnd(&stream);
	return (struct wire_reader){out, stream.total_out, false};
}

void bytes_deflate(struct wire_writer *out, const void *data, size_t size)
{
	uLongf packed_size = compressBound(size);
	scoped_free Bytef *packed = malloc(packed_size);

	out->failed |= !packed || compress2(packed, &packed_size, data, size, Z_BEST_SPEED) != Z_OK;
	if (!out->failed)
		wire_put_raw(out, packed, packed_size);
}
