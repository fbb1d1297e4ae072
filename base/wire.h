/*
 * Little-endian fields in a byte buffer. Failure is sticky: after the first one, every access does
 * nothing and yields zero, so callers check `failed` once, at the end.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Starts zeroed. */
struct wire_writer {
	uint8_t *data;
	size_t size;
	size_t capacity;
	bool failed;
};

struct wire_reader {
	const uint8_t *next;
	size_t left;
	bool failed;
};

#define scoped_writer __attribute__((cleanup(wire_writer_free))) struct wire_writer

void wire_writer_free(struct wire_writer *writer);

/* Appends `size` zero bytes and returns them. The next append may move them. */
void *wire_reserve(struct wire_writer *writer, size_t size);
void wire_put_raw(struct wire_writer *writer, const void *data, size_t size);
void wire_put_u8(struct wire_writer *writer, uint8_t value);
void wire_put_u32(struct wire_writer *writer, uint32_t value);
void wire_put_u64(struct wire_writer *writer, uint64_t value);
/* A u32 length, then the bytes. */
void wire_put_bytes(struct wire_writer *writer, const void *data, size_t size);
/* As bytes, with the terminating NUL. */
void wire_put_string(struct wire_writer *writer, const char *text);
/* Plain text, with no length and no NUL. */
__attribute__((format(printf, 2, 3))) void wire_print(struct wire_writer *writer,
						      const char *format, ...);

/* The results point into the reader's buffer. */
const void *wire_get_raw(struct wire_reader *reader, size_t size);
uint8_t wire_get_u8(struct wire_reader *reader);
uint32_t wire_get_u32(struct wire_reader *reader);
uint64_t wire_get_u64(struct wire_reader *reader);
const void *wire_get_bytes(struct wire_reader *reader, size_t *size);
/* Fails, and returns "", unless the only NUL is the last byte. */
const char *wire_get_string(struct wire_reader *reader);

/* A u32 count, then the strings. A NULL ends the list, which may itself be NULL. */
void wire_put_list(struct wire_writer *out, char *const *list);
/* The caller frees the list, but not its strings. */
char *const *wire_get_list(struct wire_reader *in);
/* Reads a count, and makes zeroed room for one element more. The caller frees it. */
void *wire_get_array(struct wire_reader *in, size_t element_size, size_t *count);
