/* Writes the members of a pack, and then their sums. */
#pragma once

#include "base/fd.h"
#include "base/wire.h"
#include "pack/format.h"

/* Starts zeroed. */
struct pack_writer {
	struct archive *tar;
	struct wire_writer sums;
};

#define scoped_pack_writer __attribute__((cleanup(pack_writer_close))) struct pack_writer

int pack_writer_open(struct pack_writer *writer, struct host_fd output);
int pack_writer_add_bytes(struct pack_writer *writer, const char *name, const void *bytes,
			  size_t size);
/* Returns -ESTALE if the file has fewer bytes. */
int pack_writer_add_file(struct pack_writer *writer, const char *name, struct host_fd file,
			 uint64_t size);
int pack_writer_finish(struct pack_writer *writer, struct digest *out);
void pack_writer_close(struct pack_writer *writer);
