#include "base/wire.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

void wire_writer_free(struct wire_writer *writer)
{
	free(writer->data);
	*writer = (struct wire_writer){0};
}

static bool grow(struct wire_writer *writer, size_t needed)
{
	size_t capacity = writer->capacity ? writer->capacity : 256;

	while (capacity < needed)
		capacity *= 2;

	uint8_t *data = realloc(writer->data, capacity);

	if (!data)
		return false;
	writer->data = data;
	writer->capacity = capacity;
	return true;
}

void *wire_reserve(struct wire_writer *writer, size_t size)
{
	size_t end = writer->size + size;
	bool fits = writer->data && end <= writer->capacity;

	if (writer->failed || size > UINT32_MAX || (!fits && !grow(writer, end))) {
		writer->failed = true;
		return NULL;
	}
	writer->size = end;
	return memset(writer->data + end - size, 0, size);
}

void wire_put_raw(struct wire_writer *writer, const void *data, size_t size)
{
	void *room = wire_reserve(writer, size);

	if (room && size > 0)
		memcpy(room, data, size);
}

void wire_put_u8(struct wire_writer *writer, uint8_t value)
{
	wire_put_raw(writer, &value, sizeof(value));
}

void wire_put_u32(struct wire_writer *writer, uint32_t value)
{
	value = htole32(value);
	wire_put_raw(writer, &value, sizeof(value));
}

void wire_put_u64(struct wire_writer *writer, uint64_t value)
{
	value = htole64(value);
	wire_put_raw(writer, &value, sizeof(value));
}

void wire_put_bytes(struct wire_writer *writer, const void *data, size_t size)
{
	wire_put_u32(writer, (uint32_t)size);
	wire_put_raw(writer, data, size);
}

void wire_put_string(struct wire_writer *writer, const char *text)
{
	wire_put_bytes(writer, text, strlen(text) + 1);
}

const void *wire_get_raw(struct wire_reader *reader, size_t size)
{
	if (reader->failed || size > reader->left) {
		reader->failed = true;
		return NULL;
	}
	reader->next += size;
	reader->left -= size;
	return reader->next - size;
}

static inline __attribute__((always_inline)) uint64_t get_integer(struct wire_reader *reader,
								  size_t size)
{
	const void *bytes = wire_get_raw(reader, size);
	uint64_t value = 0;

	if (bytes)
		memcpy(&value, bytes, size);
	return le64toh(value);
}

uint8_t wire_get_u8(struct wire_reader *reader)
{
	return (uint8_t)get_integer(reader, sizeof(uint8_t));
}

uint32_t wire_get_u32(struct wire_reader *reader)
{
	return (uint32_t)get_integer(reader, sizeof(uint32_t));
}

uint64_t wire_get_u64(struct wire_reader *reader)
{
	return get_integer(reader, sizeof(uint64_t));
}

const void *wire_get_bytes(struct wire_reader *reader, size_t *size)
{
	size_t length = wire_get_u32(reader);
	const void *bytes = wire_get_raw(reader, length);

	*size = bytes ? length : 0;
	return bytes;
}

const char *wire_get_string(struct wire_reader *reader)
{
	size_t size;
	const char *text = wire_get_bytes(reader, &size);

	if (size == 0 || strnlen(text, size) != size - 1) {
		reader->failed = true;
		return "";
	}
	return text;
}
