/* Checks that a guest's Git objects are what their names say. All return -EBADMSG if not. */
#pragma once

#include "base/fd.h"

/* `id` is hexadecimal, of SHA-1 or SHA-256. */
int verify_loose_object(struct host_fd file, const char *id);

/* Indexes the pack anew in `directory`, where both stay, and compares that index with `index`. */
int verify_pack(struct host_fd pack, struct host_fd index, const char *directory);
int verify_sha256_pack(struct host_fd pack, struct host_fd index);
