/* Where an image lies: a directory, or an archive of one. Nothing in it is trusted. */
#pragma once

#include <archive.h>

#include "base/problem.h"
#include "state/image_stamp.h"

struct source {
	const char *reference; /* PATH or PATH:TAG */
	char *path;
	const char *tag; /* or NULL */
	bool is_archive;
	struct image_stamp *stamp; /* hears of every file that is read */
	struct problem *problem;
	bool is_root; /* an archive of files, and not of layers */
};

/* One of its files, open for reading. */
struct member {
	struct host_fd file;
	struct archive *archive; /* at the member; NULL in a directory */
	uint64_t passed;	 /* roughly, the archive's bytes up to the end of the member */
};

#define MEMBER_NONE ((struct member){.file = HOST_FD_NONE})
#define scoped_member __attribute__((cleanup(member_close))) struct member

/* Fills `path`, which the caller frees, `tag` and `is_archive`. */
int source_locate(struct source *source);

/* Sets the problem to "--image 'REF' " and this, and returns -EINVAL. */
__attribute__((format(printf, 2, 3))) int source_refuse(struct source *source, const char *format,
							...);

/* Opens a file of the host, and notes it in the stamp. It sets no problem. */
int source_open_file(struct source *source, const char *path, int flags, struct host_fd *out);

/* Returns 1 if it is a tar of a root file system, and 0 if it is any other source. */
int source_is_root_archive(struct source *source);

/* The name of the member that is such an archive as a whole. */
#define SOURCE_ITSELF "(the archive)"

/* -ENOENT, for a name that is not there, is the only failure that sets no problem. */
int source_open(struct source *source, const char *name, struct member *out);
ssize_t member_read(struct source *source, struct member *member, void *buffer, size_t size);
void member_close(struct member *member);

/* Returns true to end the search. The bytes were checked against no digest. */
typedef bool source_blob_visitor(void *self, const char *bytes, size_t size);

/* Visits each blob of at most `limit` bytes. The stamp hears of the one that ends the search. */
int source_search_blobs(struct source *source, size_t limit, source_blob_visitor *visit,
			void *self);

/* A reader with only the built-in decompressors, and no format yet. */
struct archive *source_new_reader(void);
/* What went wrong in it. */
const char *source_reader_error(struct archive *archive);
