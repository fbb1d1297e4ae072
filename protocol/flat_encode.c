/* The launcher's half of flat.h, which the supervisor does not link. */
#include <string.h>

#include "protocol/flat.h"

static size_t append(struct flat *flat, const void *data, size_t size)
{
	wire_reserve(&flat->bytes, -flat->bytes.size % _Alignof(uint64_t));

	const size_t offset = flat->bytes.size;

	wire_put_raw(&flat->bytes, data, size);
	return offset;
}

static void store(struct flat *flat, size_t at, uint64_t value)
{
	if (!flat->bytes.failed)
		memcpy(flat->bytes.data + at, &value, sizeof(value));
}

struct flat flat_begin(const void *root, size_t size)
{
	const struct flat_header header = {CORDON_VERSION, size, 0};
	struct flat flat = {0};

	append(&flat, &header, sizeof(header));
	append(&flat, root, size);
	return flat;
}

size_t flat_put(struct flat *flat, size_t slot, const void *data, size_t size)
{
	const size_t offset = data ? append(flat, data, size) : 0;

	store(flat, slot, offset);
	if (data)
		wire_put_raw(&flat->table, &(uint64_t){slot}, sizeof(uint64_t));
	return offset;
}

void flat_put_string(struct flat *flat, size_t slot, const char *text)
{
	flat_put(flat, slot, text, text ? strlen(text) + 1 : 0);
}

void flat_put_list(struct flat *flat, size_t slot, char *const *list)
{
	static char *const empty[] = {NULL};
	size_t count = 0;

	while (list && list[count])
		count++;

	const size_t items = flat_put(flat, slot, list ?: empty, (count + 1) * sizeof(*list));

	for (size_t i = 0; i < count; i++)
		flat_put_string(flat, items + i * sizeof(*list), list[i]);
}

int flat_seal(struct flat *flat, const char *name, struct host_fd *out)
{
	store(flat, offsetof(struct flat_header, table),
	      append(flat, flat->table.data, flat->table.size));

	const int err = flat->bytes.failed || flat->table.failed
				? -ENOMEM
				: host_fd_sealed(name, 0, flat->bytes.data, flat->bytes.size, out);

	wire_writer_free(&flat->bytes);
	wire_writer_free(&flat->table);
	return err;
}
