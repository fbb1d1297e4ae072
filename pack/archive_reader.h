/* Reads the members of a pack in order, and checks their sums on the very bytes that were read. */
#pragma once

#include "base/fd.h"
#include "base/problem.h"
#include "base/wire.h"
#include "pack/format.h"

struct pack_reader {
	const char *path; /* for messages */
	struct host_fd input;
	struct problem *problem;

	/* The rest starts zeroed. These two are of the current member. */
	const char *name;
	uint64_t size;

	struct archive *tar;
	char *block;
	size_t unread; /* bytes of `block` that libarchive has yet to get */
	EVP_MD_CTX *sums;
	uint64_t sums_size;
};

#define scoped_pack_reader __attribute__((cleanup(pack_reader_close))) struct pack_reader

/* Every function here sets the problem when it fails. */

int pack_reader_open(struct pack_reader *reader);
void pack_reader_close(struct pack_reader *reader);

/* Goes to the next member, which must be a regular file. */
int pack_reader_next(struct pack_reader *reader);

/* Gets each block of a member in turn. It sets the problem if it fails. */
typedef int pack_sink(void *self, const char *bytes, size_t size);
/* Reads the current member, which the caller has found small enough. */
int pack_reader_take(struct pack_reader *reader, pack_sink *sink, void *self);
/* Goes to the next member, which must have this name, and reads it into memory. */
int pack_reader_load(struct pack_reader *reader, const char *name, size_t limit,
		     struct wire_writer *out);

/* The current member is the sums. They must be those of all before it, and nothing may follow. */
int pack_reader_finish(struct pack_reader *reader, struct digest *out);

/* Sets the problem to the pack's path and this fault, and returns -EBADMSG. */
__attribute__((format(printf, 2, 3))) int pack_reader_refuse(struct pack_reader *reader,
							     const char *format, ...);
