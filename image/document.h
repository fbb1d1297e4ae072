/* An image's JSON files. */
#pragma once

#include <jansson.h>

#include "image/digest.h"
#include "image/source.h"

/* How one file of an image refers to another. */
struct link {
	char name[256];
	struct digest digest; /* empty if it does not say */
	int64_t size;	      /* negative if it does not say */
};

/* Starts zeroed. */
struct document {
	struct link link;
	struct digest digest; /* of the bytes that were parsed */
	json_t *json;
};

#define scoped_document __attribute__((cleanup(document_free))) struct document

/* From an OCI descriptor. */
int link_of_descriptor(struct source *source, const json_t *descriptor, struct link *out);
/* From a name alone, which may be NULL. */
int link_of_name(struct source *source, const char *name, struct link *out);

int link_refuse_missing(struct source *source, const struct link *link);
/* As source_open(), but a missing file is a problem too. */
int link_open(struct source *source, const struct link *link, struct member *out);
/* Whether what was read there is what the link promised. */
int link_check(struct source *source, const struct link *link, struct digest found, uint64_t size);

/* Replaces `out`. The bytes are checked before they are parsed. */
int document_read(struct source *source, const struct link *link, struct document *out);
/* As document_read(), but a missing file gives -ENOENT and sets no problem. */
int document_try_read(struct source *source, const struct link *link, struct document *out);
void document_free(struct document *document);

/* The string at `key`, or NULL. */
const char *document_text(const json_t *object, const char *key);
