/* A pack of SHA-256 objects with its index, as in gitformat-pack(5). libgit2 reads SHA-1's. */
#pragma once

#include <git2.h>

#include "base/fd.h"
#include "review/git_bytes.h"

enum {
	/* Of a commit, a tree or a tag that arrives, since these are read into memory. */
	LARGEST_STRUCTURE = 256 << 20
};

/* An object as Git stores it. The owner frees `content`. */
struct stored_object {
	git_object_t type;
	size_t size;
	uint8_t *content;
};

struct pack;

/* The bytes are borrowed. NULL if they are no pack and its index. */
struct pack *pack_open(struct wire_reader data, struct wire_reader index);
void pack_close(struct pack *pack);

/* Where the object lies, or 0. */
uint64_t pack_find(const struct pack *pack, const struct full_id *id);
/* These return false for damage, and for what does not fit in memory. */
bool pack_read(struct pack *pack, uint64_t offset, struct stored_object *out);
/* Only the type and the size. */
bool pack_read_header(struct pack *pack, uint64_t offset, struct stored_object *out);
/* Whether the index is just what Git would make for this pack, and all in that can be read. */
bool pack_verify(struct pack *pack);

/* Maps a whole file, for pack_open(). */
int mapping_open(struct host_fd file, struct wire_reader *out);
void mapping_close(struct wire_reader *mapping);

#define scoped_mapping __attribute__((cleanup(mapping_close))) struct wire_reader
