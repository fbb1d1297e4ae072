/*
 * libgit2 has room only for the 20 bytes of SHA-1. In a SHA-256 repository it therefore gets a
 * short id for each full one, and objects in which the ids have been exchanged. A short id starts
 * as the full one does, unless another has taken that, so no two objects ever share one.
 */
#pragma once

#include <git2.h>

#include "review/git_bytes.h"

/* For SHA-1 this is NULL, and an id stands for itself. */
struct short_ids;

/* While there is one, libgit2 does not check an object that it reads against its id. */
struct short_ids *short_ids_new(void);
void short_ids_free(struct short_ids *ids);

git_oid short_ids_shorten(struct short_ids *ids, const struct full_id *id);
/* Zero for an id that short_ids_shorten() has never given. */
struct full_id short_ids_expand(const struct short_ids *ids, const git_oid *id);

/* These exchange the ids in an object's content, and return false if that is malformed. */
bool short_ids_shorten_object(struct short_ids *ids, git_object_t type, struct wire_reader content,
			      struct wire_writer *out);
bool short_ids_expand_object(struct short_ids *ids, git_object_t type, struct wire_reader content,
			     struct wire_writer *out);
