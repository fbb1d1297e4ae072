/* The fields that Git's binary files are made of. Failure is sticky, as in base/wire.h. */
#pragma once

#include "base/fd.h"
#include "base/wire.h"

enum {
	SHA1_SIZE = 20,
	SHA256_SIZE = 32,
};

/* An object's id or a file's checksum. What SHA-1 leaves of it is zero. */
struct full_id {
	uint8_t bytes[SHA256_SIZE];
};

struct id_text {
	char text[2 * SHA256_SIZE + 1];
};

struct full_id full_id_hash(size_t id_size, const void *data, size_t size);
/* Of all that is left to read. */
int full_id_hash_file(size_t id_size, struct host_fd file, struct full_id *out);
/* The id of an object of this type, such as "blob". */
struct full_id full_id_of_object(size_t id_size, const char *type, const void *data, size_t size);
bool full_id_equal(const struct full_id *left, const struct full_id *right);
bool full_id_is_zero(const struct full_id *id);
struct id_text full_id_text(size_t id_size, const struct full_id *id);
/* `text` must be the lower-case digits of one id, and nothing else. */
bool full_id_parse(size_t id_size, const char *text, struct full_id *out);

struct full_id bytes_get_id(struct wire_reader *in, size_t id_size);
/* A big-endian number of `width` bytes. */
uint64_t bytes_get_number(struct wire_reader *in, size_t width);
void bytes_put_number(struct wire_writer *out, size_t width, uint64_t value);
/* A number in the "offset encoding" of gitformat-pack(5). */
uint64_t bytes_get_varint(struct wire_reader *in);
void bytes_put_varint(struct wire_writer *out, uint64_t value);
/* The next `size` bytes, as a reader of their own. */
struct wire_reader bytes_get_part(struct wire_reader *in, uint64_t size);
/* All before the next `end`, which is passed over too. */
struct wire_reader bytes_get_until(struct wire_reader *in, char end);
/* Passes over `prefix` if that comes next. */
bool bytes_skip(struct wire_reader *in, const char *prefix);
/* A copy of what is left, up to any NUL. The caller frees it. */
char *bytes_text(struct wire_reader in);

/* Inflates one zlib stream from `in`, which must give exactly `size` bytes. */
bool bytes_inflate(struct wire_reader *in, void *out, size_t size);
/* Only its first `size` bytes, or as many as there are. The result reads `out`. */
struct wire_reader bytes_inflate_start(struct wire_reader in, uint8_t *out, size_t size);
void bytes_deflate(struct wire_writer *out, const void *data, size_t size);
