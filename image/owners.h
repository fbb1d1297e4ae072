/* Notes the owners of the entries that are unpacked, as protocol/image_owners.h describes. */
#pragma once

#include <archive_entry.h>

#include "base/fd.h"
#include "base/vector.h"
#include "base/wire.h"
#include "protocol/image_owners.h"

/* Starts zeroed. */
struct owners {
	VECTOR(struct image_owner) table; /* the first is root, with no set-id bit */
	struct wire_writer directories;	  /* the time and the path of each */
};

/* The mtime to give the entry's file. An owner for which the table has no room becomes root. */
struct timespec owners_time_of(struct owners *owners, struct archive_entry *entry);

/* A directory's mtime changes while it is filled, so owners_date_directories() sets it later. */
void owners_note_directory(struct owners *owners, struct archive_entry *entry);
int owners_date_directories(const struct owners *owners, struct host_fd root);

/* Writes the table into the image's directory. */
int owners_save(const struct owners *owners, struct host_fd image);
void owners_free(struct owners *owners);
