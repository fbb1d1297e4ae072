/*
 * What cordon-image found out about an image, and the files that it read to find it. While none of
 * them has changed, the launcher need not start it again.
 */
#pragma once

#include <sys/stat.h>

#include "base/fd.h"
#include "base/text.h"
#include "base/wire.h"

/* In the state directory. It holds a directory for each image, named by its id, and the stamps. */
#define IMAGES_DIRECTORY "images"
#define IMAGES_STAMPS "stamps"
#define IMAGE_ROOT "root"
#define IMAGE_OWNERS "owners" /* the table of protocol/image_owners.h */

/* Starts zeroed, and owns its strings. */
struct image_stamp {
	char *id;		    /* the SHA-256 of its configuration, in hex */
	char *digest;		    /* sha256:HEX */
	char *fingerprint;	    /* of the key that signed it; empty without one */
	struct text_list variables; /* NAME=VALUE */
	struct text_list paths;
	struct text_list identities; /* one for each path */
	bool is_fleeting;	     /* a file could change without its identity showing it */
};

#define scoped_stamp __attribute__((cleanup(image_stamp_free))) struct image_stamp

/* Call it before reading the file. `status` is NULL for a file that does not exist. */
void image_stamp_note(struct image_stamp *stamp, const char *path, const struct stat *status);
bool image_stamp_holds(const struct image_stamp *stamp);

void image_stamp_encode(const struct image_stamp *stamp, struct wire_writer *out);
/* Returns false if it is damaged, of another version, or for another level of processor. */
bool image_stamp_decode(struct wire_reader *in, struct image_stamp *out);
void image_stamp_free(struct image_stamp *stamp);

/* Whether a directory or a tar with this entry at its top is a root file system. */
bool image_name_marks_root(const char *name);
