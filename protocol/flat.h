/*
 * A struct and all that it points to, in one block of bytes. Each pointer travels as an offset, and
 * a table lists where the pointers are, so the reader needs no code for any one type. The reader
 * trusts the writer: only the launcher writes these, and only for its own supervisor.
 */
#pragma once

#include "base/fd.h"
#include "base/wire.h"

/* The block starts with this, goes on with the struct, and ends with the table. */
struct flat_header {
	_Alignas(max_align_t) char version[32];
	uint64_t root_size;
	uint64_t table; /* its offset; each entry is a uint64_t */
};

/* Where a field of the first struct lies. */
#define FLAT_ROOT(type, field) (sizeof(struct flat_header) + offsetof(type, field))

/*
 * Sets `*root` to the struct, which lasts as long as the process. Gives -EPROTONOSUPPORT if another
 * version of cordon wrote the block, as can happen during an upgrade.
 */
int flat_read(struct host_fd file, size_t root_size, void **root);

/* The rest is for the launcher. Each `slot` is the offset of a pointer that has been copied. */
struct flat {
	struct wire_writer bytes;
	struct wire_writer table;
};

struct flat flat_begin(const void *root, size_t size);
/* Appends a copy of the data, points the slot at it, and returns its offset. NULL stays NULL. */
size_t flat_put(struct flat *flat, size_t slot, const void *data, size_t size);
void flat_put_string(struct flat *flat, size_t slot, const char *text);
/* A NULL ends the list. A list that is itself NULL arrives as an empty one. */
void flat_put_list(struct flat *flat, size_t slot, char *const *list);
/* Frees the block, having written it to a sealed memfd. */
int flat_seal(struct flat *flat, const char *name, struct host_fd *out);
